"""Show a detector each frame a little differently, so that its errors average out over time."""

from typing import NamedTuple

import cv2
import numpy as np

from perception.detection.boxes import Detections, clipped


class Dither(NamedTuple):
    is_mirrored: bool
    right_px: int
    down_px: int

    def apply(self, image: np.ndarray) -> np.ndarray:
        shifted = cv2.copyMakeBorder(image, self.down_px, 0, self.right_px, 0, cv2.BORDER_REPLICATE)
        shifted = shifted[: len(image), : image.shape[1]]
        return cv2.flip(shifted, 1) if self.is_mirrored else np.ascontiguousarray(shifted)

    def undo(self, found: Detections, size: tuple[int, int]) -> Detections:
        """A box that the dithered frame's edge cut is made to touch the real one."""
        xyxy = (
            found.xyxy[:, [2, 1, 0, 3]] * [-1, 1, -1, 1] + [size[0], 0] * 2
            if self.is_mirrored
            else found.xyxy
        )
        is_cut = xyxy > np.subtract([np.inf, np.inf, *size], 2)
        return Detections(
            clipped(xyxy - np.where(is_cut, 0, [self.right_px, self.down_px] * 2), size),
            found.scores,
        )


NO_DITHER = Dither(False, 0, 0)
# Spread over a network's strides of 8 and 16 pixels.
DITHERS = tuple(Dither(bool(step % 2), 7 * step % 16, 5 * step % 16) for step in range(16))
