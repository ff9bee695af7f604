"""Simulated time, which runs freely, stands still, or is stepped."""

import time
from concurrent.futures import Future

TICK_S = 0.02  # moves are steered at 50 Hz, as in simple_flight


class Clock:
    """A stepped clock never waits for the wall's: it runs at full speed while a move needs it."""

    def __init__(self, is_stepped: bool = False) -> None:
        self.is_stepped, self.is_paused = is_stepped, False
        self._epoch_ns, self._elapsed_ns = time.time_ns(), 0
        self._pause_at_ns: int | None = None
        self._continued: Future[None] | None = None

    def seconds(self) -> float:
        return self._elapsed_ns / 1e9

    @property
    def now_ns(self) -> int:
        return self._epoch_ns + self._elapsed_ns

    @property
    def runs_freely(self) -> bool:
        return not self.is_paused and not self.is_stepped and self._pause_at_ns is None

    def is_hurrying(self, is_moving: bool) -> bool:
        return self._pause_at_ns is not None or (
            self.is_stepped and not self.is_paused and is_moving
        )

    def pause(self, is_paused: bool) -> None:
        continued, self._continued, self._pause_at_ns = self._continued, None, None
        self.is_paused = is_paused
        if continued:
            continued.set_result(None)

    def continue_for(self, seconds: float) -> Future[None]:
        """Run for exactly this long, at full speed, and then pause."""
        self.pause(False)
        self._pause_at_ns = self._elapsed_ns + round(min(max(seconds, 0), 1e9) * 1e9)
        self._continued = Future()
        return self._continued

    def step(self) -> float:
        """Move on by a tick, or by less where a pause is due. Returns the seconds."""
        step_ns = round(TICK_S * 1e9)
        if self._pause_at_ns is not None:
            step_ns = min(step_ns, self._pause_at_ns - self._elapsed_ns)
        self._elapsed_ns += step_ns
        return step_ns / 1e9

    def pause_if_due(self) -> None:
        if self._elapsed_ns == self._pause_at_ns:
            self.pause(True)
