"""How everything is timed, and the row that each benchmark yields."""

import time
from collections.abc import Callable

from msgspec import Struct

REPEATS = 3
COSTS = ("s", "ms", "MB")  # less is better; any other unit is a rate
LIMIT = "limit"


class Result(Struct):
    work: str
    unit: str
    ours: float
    peer: str
    theirs: float
    target: float | None = None  # the least ratio that we aim for
    note: str = ""

    @property
    def ratio(self) -> float:
        """Above 1, Skyloop is ahead."""
        return self.theirs / self.ours if self.unit in COSTS else self.ours / self.theirs


def once(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def seconds(work: Callable[[], object], repeats: int = REPEATS) -> float:
    """The best of a few runs, after one that warms every cache."""
    work()
    return min(once(work) for _ in range(repeats))
