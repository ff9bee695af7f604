"""A detector in an ONNX file: one that Skyloop trained, or an Ultralytics export."""

import cv2
import numpy as np

from perception.detection.boxes import LEAST_SCORE, Detections, clipped, suppressed
from perception.images import resized

SIDE_STEP, LEAST_SIDE, MOST_SIDE = 32, 128, 2048
PADDING = (114, 114, 114)


def framed(image: np.ndarray) -> tuple[np.ndarray, float]:
    """Padded below and to the right to fit a network, and the scale that it was given."""
    scale = min(MOST_SIDE / max(image.shape[:2]), 1.0)
    if scale < 1:
        image = resized(
            image, (max(round(image.shape[1] * scale), 1), max(round(len(image) * scale), 1))
        )
    below, right = (max(-side % SIDE_STEP, LEAST_SIDE - side) for side in image.shape[:2])
    return cv2.copyMakeBorder(image, 0, below, 0, right, cv2.BORDER_CONSTANT, value=PADDING), scale


def from_rows(rows: np.ndarray, scale: float, size: tuple[int, ...]) -> Detections:
    """From a network's (boxes, 4 + classes) edges and scores."""
    likely = rows[
        np.unique(np.flatnonzero(rows[:, 4:] >= LEAST_SCORE) // (rows.shape[1] - 4))
    ].astype(float)
    return suppressed(Detections(clipped(likely[:, :4] / scale, size), likely[:, 4:]))
