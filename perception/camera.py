"""A calibrated camera somewhere in the world."""

from dataclasses import dataclass

import cv2
import numpy as np

LEAST_DIP = 0.02  # a ray that falls less than this for each metre meets no ground that we trust


@dataclass(frozen=True)
class Lens:
    """OpenCV's model, in which a pixel's centre has whole coordinates."""

    matrix: np.ndarray
    distortion: np.ndarray
    size: tuple[int, int]


@dataclass(frozen=True)
class PosedCamera:
    lens: Lens
    pose: np.ndarray  # (3, 4): from its forward, right and down to the world's axes, and its place

    @property
    def position(self) -> np.ndarray:
        return self.pose[:, 3]

    def rays(self, pixels: np.ndarray) -> np.ndarray:
        """(..., 3), each a metre long along the optical axis."""
        lens, flat = self.lens, np.reshape(pixels, (-1, 2)).astype(float)
        if lens.distortion.any() and len(flat):
            exact = cv2.TERM_CRITERIA_COUNT, 20, 0.0
            flat = cv2.undistortPoints(flat[:, None], lens.matrix, lens.distortion, criteria=exact)[
                :, 0
            ]
        else:
            flat = (flat - lens.matrix[:2, 2]) / lens.matrix.diagonal()[:2]
        return (self.pose[:, 0] + flat @ self.pose[:, 1:3].T).reshape(*np.shape(pixels)[:-1], 3)

    def on_level(self, pixels: np.ndarray, down: np.ndarray | float) -> np.ndarray:
        """(..., 3): where rays meet a level plane below. NaN at and above the horizon."""
        rays = self.rays(pixels)
        dip = np.where(rays[..., 2] > LEAST_DIP, rays[..., 2], np.nan)
        return self.position + rays * ((down - self.position[2]) / dip)[..., None]

    def to_pixels(self, points: np.ndarray) -> np.ndarray:
        """(..., 2). NaN behind the camera."""
        lens, seen = self.lens, (points - self.position) @ self.pose[:, :3]
        flat = seen[..., 1:] / np.where(seen[..., :1] > 1e-6, seen[..., :1], np.nan)
        if not (lens.distortion.any() and flat.size):
            return flat * lens.matrix.diagonal()[:2] + lens.matrix[:2, 2]
        rays, still = np.insert(flat.reshape(-1, 2), 2, 1, axis=1), np.zeros(3)
        return cv2.projectPoints(rays, still, still, lens.matrix, lens.distortion)[0].reshape(
            flat.shape
        )
