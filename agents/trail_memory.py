"""Remember the trail that has passed out of view.

A forward camera cannot see the ground under the drone, so its offset is a poor guess. The point
four metres on is in plain view. Dropping that point on a map each frame, and dead reckoning over
the map, gives the centre line at the drone's own position from many good looks.
"""

import math
from collections import deque

import numpy as np

SIGHTED_M = 3.95  # the chord to the point whose bearing the network gives
KEPT = 400  # points, at least SPACING_M of travel apart
SPACING_M = 0.05
WINDOW_M = 1.2  # the fit's reach, ahead and behind
OUTLIER_M = 0.3
DIRECT_WEIGHT = 0.3  # of the network's own offset and heading, against 1 for a remembered point


class TrailMemory:
    def __init__(self, period_s: float, latency_s: float) -> None:
        self.period_s, self.lag_steps = period_s, round(latency_s / period_s)
        self.reset()

    def reset(self) -> None:
        # Positions and directions are complex numbers: north + i east.
        self._poses: deque[tuple[complex, complex]] = deque(maxlen=self.lag_steps + 1)
        self._points: deque[complex] = deque(maxlen=KEPT)
        self._position, self._velocity, self._dropped_at = 0j, 0j, complex(math.inf)

    def update(
        self, pose: np.ndarray, yaw: float, velocity: np.ndarray
    ) -> tuple[float, float, float]:
        """Offset, heading and bearing now, from the network's for the latest image."""
        before, self._velocity = self._velocity, complex(*velocity[:2])
        self._position += (before + self._velocity) / 2 * self.period_s
        nose = np.exp(1j * yaw)
        self._poses.append((self._position, nose))
        (then, nose_then), (offset, heading, bearing) = self._poses[0], pose
        sighted = then + nose_then * np.exp(1j * bearing) * SIGHTED_M
        if abs(then - self._dropped_at) > SPACING_M:
            self._points.append(sighted)
            self._dropped_at = then
        direct = then + nose_then * np.exp(1j * heading) * (np.array([0, 1.5]) - 1j * offset)

        local = (np.array([sighted, *direct, *self._points]) - self._position) / nose
        ahead, right = local.real, local.imag
        weights = np.exp(-((ahead / WINDOW_M) ** 2) / 2) * (np.abs(right) < SIGHTED_M) + 1e-9
        weights[1:3] = DIRECT_WEIGHT
        powers, trust = np.vander(ahead, 3, increasing=True), weights
        for _ in range(2):
            # A little stiffness keeps the curve sane where the points are few.
            normal = powers.T * trust @ powers + np.diag([0, 0, 0.5])
            curve = np.linalg.solve(normal, powers.T @ (trust * right))
            trust = weights / (1 + ((right - powers @ curve) / OUTLIER_M) ** 2)
        heading = math.atan(curve[1])
        return -curve[0] * math.cos(heading), heading, float(np.angle(local[0]))
