"""Perception as an agent receives it: late, and with frames missing."""

from collections import deque
from collections.abc import Callable
from typing import Generic, TypeVar

import numpy as np

from envs.settings import TaskSettings

Picture = TypeVar("Picture")


class Pacing:
    """A control step's length, and when in it the picture is taken so as to arrive late."""

    def __init__(self, settings: TaskSettings) -> None:
        self.period_s = 1 / settings.control_hz
        self.delay_steps = int(settings.latency / self.period_s + 1e-9)
        early_s = settings.latency - self.delay_steps * self.period_s
        self._early_s = early_s if early_s > 1e-9 else 0.0

    def later(self, time_s: float, seconds: float) -> float:
        """Exactly a step's end where it is one, so that rounding never adds up."""
        end_s = round((time_s + seconds) / self.period_s) * self.period_s
        return end_s if abs(time_s + seconds - end_s) < 1e-10 else time_s + seconds

    def step(self, advance: Callable[[float], None], perceive: Callable[[], None]) -> None:
        advance(self.period_s - self._early_s)
        perceive()
        if self._early_s:
            advance(self._early_s)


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
