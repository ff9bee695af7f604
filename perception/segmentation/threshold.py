"""The paper's classical baseline: concrete is whatever is grey."""

import cv2
import numpy as np

from perception.images import resized
from perception.segmentation.classes import BACKGROUND, ROAD

SIZE = (256, 256)
COLOUR_GAP = 9.0  # in CIELab's a and b; tuned on training seeds
SPECK = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))


def colour_threshold(image: np.ndarray) -> np.ndarray:
    """Road is what has the hue of the greyer half of the ground just ahead."""
    lab = cv2.cvtColor(cv2.GaussianBlur(resized(image, SIZE), (5, 5), 0), cv2.COLOR_RGB2Lab)
    tints = lab[..., 1:].astype(np.float32) - 128
    ahead = tints[-40:, 80:-80].reshape(-1, 2)
    chroma = np.hypot(*ahead.T)
    concrete = np.median(ahead[chroma <= np.median(chroma)], axis=0)
    is_road = (np.linalg.norm(tints - concrete, axis=2) < COLOUR_GAP).view(np.uint8)
    cleaned = cv2.morphologyEx(
        cv2.morphologyEx(is_road, cv2.MORPH_OPEN, SPECK), cv2.MORPH_CLOSE, SPECK
    )
    return np.where(cleaned, ROAD, BACKGROUND).astype(np.uint8)
