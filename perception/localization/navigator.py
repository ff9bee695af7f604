"""A Kalman filter of position over the ground, from an accelerometer and landmarks' fixes."""

from collections.abc import Sequence

import numpy as np

from perception.localization.fixes import Fix

ACCELERATION_MPS2 = 0.065  # the noise of one reading, with what the attitude's noise adds to it
GATE = 16.0  # a squared distance, in deviations, past which a fix is an outlier
BIAS_LASTS_M = 12.0  # of travel, after which a landmark looks different
DOUBTS = 5  # frames in a row whose fixes agree with each other and not with us
UNKNOWN_M = 1e3


def _distance(gap: np.ndarray, covariance: np.ndarray) -> float:
    return float(gap @ np.linalg.solve(covariance, gap))


def consensus(fixes: Sequence[Fix]) -> list[Fix]:
    """The largest group that agrees with one of its own. A tie goes to the surest box."""
    groups = (
        [
            b
            for b in fixes
            if _distance(a.place - b.place, a.noise + a.bias + b.noise + b.bias) < GATE
        ]
        for a in fixes
    )
    return max(groups, key=len, default=[])


class Navigator:
    """The state is the position, the velocity, and each landmark's bias in its own deviations.

    A box is off in much the same way from one frame to the next, and without those last the
    filter would grow sure of a wrong place.
    """

    def __init__(
        self,
        classes: int,
        place: np.ndarray | None = None,
        spread_m: float = 0.05,
        spread_mps: float = 0.1,
    ) -> None:
        self.state = np.zeros(4 + 2 * classes)
        self.state[:2] = 0 if place is None else place
        self.covariance = (
            np.diag(
                [
                    *[UNKNOWN_M if place is None else spread_m] * 2,
                    spread_mps,
                    spread_mps,
                    *[1.0] * (2 * classes),
                ]
            )
            ** 2
        )
        self._doubts, self._rival = 0, np.zeros(2)

    @property
    def place(self) -> np.ndarray:
        return self.state[:2]

    @property
    def velocity(self) -> np.ndarray:
        return self.state[2:4]

    @property
    def is_lost(self) -> bool:
        return bool(self.covariance[0, 0] > (UNKNOWN_M / 10) ** 2)

    def coast(self, acceleration: np.ndarray, seconds: float) -> None:
        """`acceleration` is the mean over that time, north and east."""
        kept = np.exp(-np.hypot(*self.velocity) * seconds / BIAS_LASTS_M)
        step = np.diag(np.where(np.arange(len(self.state)) < 4, 1, kept))
        step[[0, 1], [2, 3]] = seconds
        push = np.zeros((len(self.state), 2))
        push[:4] = np.kron([[seconds**2 / 2], [seconds]], np.eye(2))
        self.state = step @ self.state + push @ acceleration
        self.covariance = step @ self.covariance @ step.T + push @ push.T * ACCELERATION_MPS2**2
        self.covariance[4:, 4:] += np.eye(len(self.state) - 4) * (1 - kept**2)

    def _take(self, fix: Fix) -> bool:
        seen = np.zeros((2, len(self.state)))
        seen[:, :2], seen[:, 4 + 2 * fix.label :][:, :2] = np.eye(2), np.linalg.cholesky(fix.bias)
        gap, spread = fix.place - seen @ self.state, seen @ self.covariance @ seen.T + fix.noise
        if _distance(gap, spread) > GATE:
            return False
        gain = np.linalg.solve(spread, seen @ self.covariance).T
        self.state = self.state + gain @ gap
        self.covariance = self.covariance - gain @ spread @ gain.T
        return True

    def correct(self, fixes: Sequence[Fix]) -> None:
        agreed = consensus(fixes)
        if sum(self._take(fix) for fix in (agreed if self.is_lost else fixes)):
            self._doubts = 0
        elif agreed:
            rival = agreed[0].place - self.place
            self._doubts = self._doubts + 1 if np.hypot(*(rival - self._rival)) < 1.5 else 1
            self._rival = rival
            # A lookalike also gives steady fixes, but of a place far from any that we could be in.
            if self._doubts >= DOUBTS and (
                len(agreed) > 1 or np.hypot(*rival) < 3 + 4 * self.covariance[0, 0] ** 0.5
            ):
                self.covariance[:2, :2] += np.eye(2) * (rival @ rival)
                self.covariance[2:4, 2:4] += np.eye(2) * 0.1
