"""The simulator's threads. Kernels release the GIL, so plain threads run them side by side."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

import cv2

Item = TypeVar("Item")
Result = TypeVar("Result")

_count = cv2.getNumberOfCPUs()  # respects affinity and container quotas
_this_thread = threading.local()


def set_thread_count(count: int) -> None:
    """Limit the threads that this process renders on. Pictures do not depend on it."""
    global _count
    if count < 1:
        raise ValueError(f"the thread count must be at least 1, not {count}")
    _count = count


def thread_count() -> int:
    """1 inside work that is already spread, so that a batch is split by camera alone."""
    return 1 if getattr(_this_thread, "is_busy", False) else _count


def reused(make: Callable[..., Result], *arguments: object) -> Result:
    """This thread's own `make(*arguments)`, kept until it asks for another from the same maker.

    Fresh memory costs a page fault every 4 kB, which is a third of a large frame's time.
    """
    kept = _this_thread.__dict__.setdefault("kept", {})
    if make not in kept or kept[make][0] != arguments:
        kept[make] = arguments, make(*arguments)
    return kept[make][1]


@cache
def _pool(helpers: int, _process: int) -> ThreadPoolExecutor:
    """One for each process, because a forked child inherits no threads."""
    return ThreadPoolExecutor(helpers, thread_name_prefix="skyloop")


def spread_over(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`[work(item) for item in items]`, shared between this thread and its helpers."""
    helpers = min(thread_count(), len(items)) - 1
    if helpers < 1:
        return [work(item) for item in items]
    waiting, results = iter(range(len(items))), {}

    def drain() -> None:
        _this_thread.is_busy = True
        try:
            for index in waiting:
                results[index] = work(items[index])
        finally:
            _this_thread.is_busy = False

    futures = [_pool(_count - 1, os.getpid()).submit(drain) for _ in range(helpers)]
    try:
        drain()
    finally:
        for future in futures:
            future.result()
    return [results[index] for index in range(len(items))]
