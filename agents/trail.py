"""Agents that follow a trail. An action is forward, right and yaw, each from -1 to 1."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

import agents
from agents.trail_memory import TrailMemory
from perception.trail.estimates import Estimate, interpret

# Tuned on training seeds: see docs/forest_trail.md.
YAW_GAIN, SLOWING = 100.0, 0.25
OFFSET_GAIN, BEARING_GAIN, LEAD = 1.0, 1.2, 0.2


def steer_by_turns(estimate: Estimate, yaw_gain: float, slowing: float) -> np.ndarray:
    """Giusti's rule: yaw by P(right) - P(left), and slow down as P(straight) falls."""
    if estimate.steering is not None:
        return np.array([1.0, 0.0, estimate.steering])
    left, straight, right = estimate.turns
    turn = right - left
    if estimate.sides is not None:  # TrailNet gives its two heads equal weight
        turn += estimate.sides[2] - estimate.sides[0]
    return np.array([1 - slowing * (1 - straight), 0.0, yaw_gain * turn]).clip(-1, 1)


def steer_by_pose(offset: float, heading: float, bearing: float) -> np.ndarray:
    """Slide onto the centre line, while the nose keeps the trail ahead in view."""
    # The bearing, less what the offset adds to it, shows a bend before the drone is in it.
    bend = bearing + math.atan(offset / 4) - heading
    course = heading + LEAD * bend - math.atan(OFFSET_GAIN * offset)
    return np.array([math.cos(course), math.sin(course), BEARING_GAIN * bearing]).clip(-1, 1)


@dataclass
class Follower:
    """Steers by whatever a model makes of the camera's image."""

    model: agents.Model
    memory: TrailMemory  # for a model that sights the centre line
    yaw_gain: float = YAW_GAIN
    slowing: float = SLOWING
    estimate: Estimate | None = None  # the latest, to draw

    def reset(self) -> None:
        agents.reset(self.model)
        self.memory.reset()

    def __call__(self, observation: dict[str, np.ndarray]) -> np.ndarray:
        self.estimate = estimate = interpret(self.model(observation["image"]))
        if estimate.line is None or estimate.certainty is None:
            return steer_by_turns(estimate, self.yaw_gain, self.slowing)
        self.memory.move(
            observation["attitude"], observation["gps"][3:], observation["altimeter"][0]
        )
        self.memory.sight(estimate.line, estimate.certainty)
        return steer_by_pose(*self.memory.pose())


def oracle(state: np.ndarray) -> np.ndarray:
    """Perceives perfectly: it takes the environment's state-only observation."""
    return steer_by_pose(*state[:3])


def blind(_observation: Any) -> np.ndarray:
    return np.array([1.0, 0.0, 0.0])
