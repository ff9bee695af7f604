"""A model's answer, drawn on its image."""

import cv2
import numpy as np

from perception.trail.estimates import Estimate

INK = (255, 220, 0)


def with_estimate(image: np.ndarray, estimate: Estimate) -> np.ndarray:
    """A bar for each turn, under the third that it points to, and the points of any line."""
    drawn, (height, width) = image.copy(), image.shape[:2]
    for index, share in enumerate(estimate.turns):
        middle, half = (2 * index + 1) * width // 6, int(share * width / 6.5) + 1
        cv2.rectangle(drawn, (middle - half, height * 15 // 16), (middle + half, height), INK, -1)
    for index, across in enumerate(() if estimate.line is None else estimate.line):
        point = int((across + 1) / 2 * width), int(height * (0.88 - 0.06 * index))
        cv2.circle(drawn, point, max(width // 100, 2), INK, -1, cv2.LINE_AA)
    return drawn
