"""Perception as an agent receives it: late, and with frames missing."""

from collections import deque
from collections.abc import Callable
from typing import Generic, TypeVar

import numpy as np

Picture = TypeVar("Picture")


def split_latency(latency_s: float, period_s: float) -> tuple[int, float]:
    """A latency as whole control steps, and how long before a step's end to take the picture."""
    steps = int(latency_s / period_s + 1e-9)
    early_s = latency_s - steps * period_s
    return steps, early_s if early_s > 1e-9 else 0.0


class Feed(Generic[Picture]):
    """One vehicle's pictures in transit. Until the first arrives, it shows the start."""

    def __init__(self, delay_steps: int, drop_rate: float, seed: int) -> None:
        self._queue: deque[Picture] = deque(maxlen=delay_steps + 1)
        self._drop_rate = drop_rate
        self._rng = np.random.default_rng(seed)

    def take(self, capture: Callable[[], Picture]) -> None:
        is_dropped = self._queue and self._rng.random() < self._drop_rate
        self._queue.append(self._queue[-1] if is_dropped else capture())

    @property
    def current(self) -> Picture:
        return self._queue[0]
