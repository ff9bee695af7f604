"""From pixels to the ground, through a calibrated camera."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np


@dataclass(frozen=True)
class GroundCamera:
    """Ground points are forward and right of the camera's foot, on the plane of the wheels."""

    matrix: np.ndarray
    distortion: np.ndarray
    mount: np.ndarray  # from its forward, right and down to the vehicle's
    height_m: float

    @cached_property
    def _to_vehicle(self) -> np.ndarray:
        return self.mount[:, [1, 2, 0]]

    def to_ground(self, pixels: np.ndarray) -> np.ndarray:
        """(n, 2) from (n, 2). What lies above the horizon comes out very far away."""
        rays = cv2.undistortPoints(
            np.reshape(pixels, (-1, 1, 2)).astype(float), self.matrix, self.distortion
        )
        rays = np.column_stack([rays[:, 0], np.ones(len(rays))]) @ self._to_vehicle.T
        return rays[:, :2] * self.height_m / np.maximum(rays[:, 2:], 1e-3)

    def to_pixels(self, points: np.ndarray, heights: np.ndarray | float = 0.0) -> np.ndarray:
        rays = (
            np.column_stack([points, np.full(len(points), self.height_m) - heights])
            @ self._to_vehicle
        )
        return cv2.projectPoints(rays, np.zeros(3), np.zeros(3), self.matrix, self.distortion)[0][
            :, 0
        ]

    def rows_at(self, ranges_m: np.ndarray, height: int) -> np.ndarray:
        """The image's rows that show the ground straight ahead at those ranges."""
        rows = self.to_pixels(np.column_stack([ranges_m, 0 * ranges_m]))[:, 1]
        return np.rint(rows).clip(0, height).astype(int)
