"""Masks and lines, drawn on images."""

import cv2
import numpy as np

from perception.segmentation.classes import PALETTE
from perception.segmentation.ground import GroundCamera
from perception.segmentation.line import Line

LINE_COLOUR = (255, 225, 0)


def tinted(image: np.ndarray, mask: np.ndarray) -> np.ndarray:
    return cv2.addWeighted(image, 0.6, PALETTE[mask], 0.4, 0)


def with_line(image: np.ndarray, line: Line | None, camera: GroundCamera) -> np.ndarray:
    if line is None:
        return image
    ranges = np.linspace(0.7, 3.2, 20)
    pixels = camera.from_ground(np.column_stack([ranges, line.offset(ranges)]), line.rise(ranges))
    path = pixels.clip(-1e4, 1e4).round().astype(np.int32)
    return cv2.polylines(image.copy(), [path], False, LINE_COLOUR, 3, cv2.LINE_AA)
