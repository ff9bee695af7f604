"""Agents that drive a field road. An action is speed and steering, each from -1 to 1."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

import agents
from perception.segmentation.ground import GroundCamera
from perception.segmentation.hazards import clear_distance, sighted_hazards
from perception.segmentation.line import FURTHEST_M, Line, LineFinder, centroid_line
from perception.segmentation.masks import as_mask

WHEELBASE_M, MAX_STEERING = 0.76, 0.6
# Tuned on training seeds: see docs/field_road.md.
PAPER_AIM_M, BEST_AIM_M = 1.4, 1.0  # ahead of the carrier's middle
STANDOFF_M, REACTION_S = 1.5, 0.35
SHORTEST_FIT_M = 1.7
STOP = np.zeros(2)


def pursue(ahead_m: float, right_m: float) -> float:
    """The steering whose circle passes through a point."""
    curvature = 2 * right_m / (ahead_m**2 + right_m**2)
    return float(np.clip(math.atan(curvature * WHEELBASE_M) / MAX_STEERING, -1, 1))


@dataclass
class Driver:
    """Follows the line in a model's mask. It stops for what is on it, or when it sees no road."""

    model: agents.Model
    camera: GroundCamera
    camera_ahead_m: float  # of the carrier's middle
    speed_mps: float
    find_line: LineFinder = centroid_line
    aim_m: float = PAPER_AIM_M
    patience: int = 0  # steps for which the way must have been clear before it moves off
    mask: np.ndarray | None = field(default=None, init=False)  # the latest, to draw
    line: Line | None = field(default=None, init=False)
    _waiting: int = field(default=0, init=False)

    def reset(self) -> None:
        agents.reset(self.model)
        self._waiting = 0

    def __call__(self, observation: dict[str, np.ndarray]) -> np.ndarray:
        image = observation["image"]
        self.mask = as_mask(self.model(image), (image.shape[1], image.shape[0]))
        hazards = sighted_hazards(self.mask, self.camera)
        # Whatever stands near hides the road behind it, so the line stops short of it.
        reach_m = max(hazards[:, 0].min(initial=FURTHEST_M), SHORTEST_FIT_M)
        self.line = line = self.find_line(self.mask, self.camera, reach_m)
        stopping_m = STANDOFF_M + REACTION_S * self.speed_mps
        if line is None or clear_distance(hazards, line, stopping_m) < stopping_m:
            self._waiting = self.patience
            return STOP.copy()
        if self._waiting:
            self._waiting -= 1
            return STOP.copy()
        return np.array(
            [1.0, pursue(self.aim_m, float(line.offset(self.aim_m - self.camera_ahead_m)))]
        )


def oracle(state: np.ndarray) -> np.ndarray:
    """Perceives perfectly: it takes the environment's state-only observation."""
    _, _, bearing, speed, clear_m = state
    is_clear = clear_m > STANDOFF_M + REACTION_S * max(speed, 2)
    return np.array([float(is_clear), pursue(math.cos(bearing), math.sin(bearing))])


def blind(_observation: Any) -> np.ndarray:
    return np.array([1.0, 0.0])
