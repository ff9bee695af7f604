"""People, animals and obstacles that stand on the road ahead."""

import math

import cv2
import numpy as np

from perception.segmentation.classes import HAZARDS
from perception.segmentation.ground import GroundCamera
from perception.segmentation.line import Line

LOWEST_M = 0.28  # anything that looks lower is driven over
MARGIN_M = 0.05  # past the road's edge
_IS_HAZARD = np.isin(np.arange(256), HAZARDS).astype(np.uint8)


def sighted_hazards(mask: np.ndarray, camera: GroundCamera) -> np.ndarray:
    """A row for each: its range, and the offsets of its left and right ends."""
    outlines, _ = cv2.findContours(
        cv2.LUT(mask, _IS_HAZARD), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )
    if not outlines:
        return np.empty((0, 3))
    left, top, width, height = np.array([cv2.boundingRect(each) for each in outlines]).T
    feet = np.column_stack([left, top + height, left + width, top + height]) - 0.5
    ends = camera.to_ground(feet).reshape(-1, 2, 2)
    ranges = ends[..., 0].mean(axis=1)
    is_tall = height / camera.lens.matrix[1, 1] * np.hypot(ranges, camera.height_m / 2) > LOWEST_M
    return np.column_stack([ranges, ends[..., 1]])[is_tall]


def clear_distance(hazards: np.ndarray, line: Line, reach_m: float) -> float:
    """The range of the first that is on the road, or infinity if none within reach is."""
    ranges, left, right = hazards[hazards[:, 0] < reach_m].T
    middle, half = line.offset(ranges), line.width_m / 2 + MARGIN_M
    return float(ranges[(left < middle + half) & (right > middle - half)].min(initial=math.inf))
