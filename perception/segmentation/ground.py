"""From pixels to the ground, through a calibrated camera."""

from dataclasses import dataclass

import numpy as np

from perception.camera import PosedCamera


@dataclass(frozen=True)
class GroundCamera(PosedCamera):
    """On a vehicle. Ground points are forward and right of its foot, on the plane of the wheels."""

    @property
    def height_m(self) -> float:
        return -float(self.position[2])

    def to_ground(self, pixels: np.ndarray) -> np.ndarray:
        """(n, 2) from (n, 2). What lies above the horizon comes out very far away."""
        rays = self.rays(np.reshape(pixels, (-1, 2)))
        return rays[:, :2] * self.height_m / np.maximum(rays[:, 2:], 1e-3)

    def from_ground(self, points: np.ndarray, heights: np.ndarray | float = 0.0) -> np.ndarray:
        """What lies behind the camera comes out far below the image."""
        placed = np.column_stack([points, np.zeros(len(points)) - heights])
        return np.nan_to_num(self.to_pixels(placed), nan=1e6)

    def rows_at(self, ranges_m: np.ndarray, height: int) -> np.ndarray:
        """The image's rows that show the ground straight ahead at those ranges."""
        rows = self.from_ground(np.column_stack([ranges_m, 0 * ranges_m]))[:, 1]
        return np.rint(rows).clip(0, height).astype(int)
