"""Measure an aircraft from its pixels. A detector's box misses thin wingtips, by a different
share for each paint and sky."""

import cv2
import numpy as np

# As shares of the span that is expected. Chosen on training seeds.
WINDOW, BACKDROP, MIDDLE = 0.77, 0.24, 0.2
STANDS_OUT = 2.6  # times the window's usual contrast
LEAST_PX, MOST_PX = 24, 250


def span_px(image: np.ndarray, centre: np.ndarray, expected_px: float) -> float | None:
    """The width of the circle round what stands out from its backdrop there."""
    if not LEAST_PX <= expected_px <= MOST_PX:
        return None
    half, middle = round(WINDOW * expected_px), round(MIDDLE * expected_px)
    patch = cv2.getRectSubPix(image, (2 * half + 1, 2 * half + 1), centre.round().tolist())
    patch = cv2.GaussianBlur(patch, (3, 3), 0.6)
    # A median drops the aircraft's thin parts, and keeps the horizon.
    backdrop = cv2.medianBlur(patch, int(BACKDROP * expected_px) | 1)
    contrast = np.linalg.norm(patch.astype(np.float32) - backdrop, axis=2)
    marks = (contrast > STANDS_OUT * np.percentile(contrast, 70)).view(np.uint8)
    pieces = cv2.connectedComponents(cv2.dilate(marks, np.ones((3, 3), np.uint8)))[1] * marks
    central = pieces[half - middle : half + middle + 1, half - middle : half + middle + 1]
    if not central.any():
        return None
    own = pieces == np.bincount(central[central > 0]).argmax()
    return 2 * cv2.minEnclosingCircle(np.argwhere(own).astype(np.int32))[1]
