"""How everything is timed, and the row that each benchmark yields."""

import time
from collections.abc import Callable

from msgspec import Struct

REPEATS = 3


class Result(Struct):
    work: str
    unit: str  # a rate, so more is better
    ours: float
    peer: str
    theirs: float
    note: str = ""


def seconds(work: Callable[[], object], repeats: int = REPEATS) -> float:
    """The best of a few runs, after one that warms every cache."""
    work()
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)
