"""Remember the trail that has passed out of view.

A forward camera cannot see the ground under the drone, so it cannot see the drone's offset. What
it can see, it drops on a map. Dead reckoning over that map then gives the centre line at the
drone's own position, from many looks.

Positions and directions on the map are complex numbers: north + i east.
"""

import math
from collections import deque

import numpy as np

from perception.trail.estimates import LINE_M

RANGES_M = np.array(LINE_M)
SIGHTINGS = 150  # kept, at least SPACING_M of travel apart
SPACING_M = 0.05
WINDOW_M = 1.0  # the fit's reach, ahead and behind
OUTLIER_M = 0.3
AIM_M = 4.0  # the nose points at the trail this far on
OWN_WEIGHT = 0.003  # with nothing else known, the drone is on the trail


class TrailMemory:
    def __init__(
        self, fov_deg: float, mount: np.ndarray, period_s: float, latency_s: float
    ) -> None:
        """`mount` takes the camera's forward, right and down to the body's."""
        self.spread = math.tan(math.radians(fov_deg) / 2)
        self.mount = mount
        self.period_s = period_s
        self.lag_steps = round(latency_s / period_s)
        self.reset()

    def reset(self) -> None:
        self._past: deque[tuple[complex, np.ndarray, float]] = deque(maxlen=self.lag_steps + 1)
        self._sightings: deque[np.ndarray] = deque(maxlen=SIGHTINGS)  # points, and their weights
        self._position = 0j
        self._velocity = 0j
        self._sighted_from = complex(math.inf)

    def move(self, attitude: np.ndarray, velocity: np.ndarray, height_m: float) -> None:
        before = self._velocity
        self._velocity = complex(*velocity[:2])
        self._position += (before + self._velocity) / 2 * self.period_s
        self._past.append((self._position, attitude, height_m))

    def sight(self, line: np.ndarray, certainty: np.ndarray) -> None:
        """Map the line in the latest image, from where the drone was when it was taken."""
        position, (roll, pitch, yaw), height_m = self._past[0]
        # A column of the image is a plane through the camera. Each point lies where its plane
        # meets the ground at its range.
        forward, right, down = self.mount @ [-line * self.spread, np.ones_like(line), 0 * line]
        rolled = (right + 1j * down) * np.exp(1j * roll)
        pitched = (rolled.imag + 1j * forward) * np.exp(1j * pitch)
        level = pitched.imag + 1j * rolled.real
        aside = np.arccos((-pitched.real * height_m / np.abs(level) / RANGES_M).clip(-1, 1))
        points = position + RANGES_M * np.exp(1j * (yaw + np.angle(level) - aside))
        if abs(position - self._sighted_from) < SPACING_M:
            self._sightings.pop()
        else:
            self._sighted_from = position
        self._sightings.append(np.array([points, certainty**3 / RANGES_M**2]))

    def pose(self) -> tuple[float, float, float]:
        """The offset from the centre line, and its heading and its bearing from the nose."""
        points, trust = np.concatenate(self._sightings, axis=1)
        local = (points - self._position) * np.exp(-1j * self._past[-1][1][2])
        trust = trust.real
        ahead, right = local.real, local.imag
        aim = trust * np.exp(-((np.abs(local) - AIM_M) ** 2)) * (ahead > 0)
        nearby = trust * np.exp(-((ahead / WINDOW_M) ** 2) / 2) * (np.abs(right) < AIM_M)
        powers = np.vander(ahead, 3, increasing=True)
        weights = nearby
        for _ in range(2):
            # A little stiffness keeps the curve sane where the points are few.
            normal = powers.T * weights @ powers + np.diag([OWN_WEIGHT, 1e-4, 0.1])
            curve = np.linalg.solve(normal, powers.T @ (weights * right))
            weights = nearby / (1 + ((right - powers @ curve) / OUTLIER_M) ** 2)
        heading = math.atan(curve[1])
        return -curve[0] * math.cos(heading), heading, float(np.angle(aim @ local))
