"""Agents that follow a tanker.

After each action, `reports()` gives the pixel of the box that the agent is following, if any.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

import agents
from agents.flying import Observation, velocity_action
from perception.aircraft.designs import CLASSES
from perception.aircraft.tracking import LeaderTrack, offsets_of, surest_tanker
from perception.camera import Lens, PosedCamera
from perception.detection.boxes import as_detections

HOLD = np.zeros(4)
# Chosen on training seeds.
PAPER_GAIN, BEST_GAIN, TURN_GAIN = 0.3, 1.2, 2.0  # 1/s
PAPER_PATIENCE_S, CHASE_S, SEARCH_RADPS = 0.6, 6.0, 0.8
WAIT_S = 2.0  # at the start, before it turns to search
PAPER_SURE, FIRST_SIGHT = 0.5, 0.25
ADRIFT_S, SURE_AGAIN = 0.7, 0.9  # after so long unseen, a box this sure starts the track anew


def station_action(
    offset: np.ndarray, velocity: np.ndarray, distance_m: float, gain: float, yaw: float
) -> np.ndarray:
    """Match a tanker's velocity, close to the distance, level with it, and face it."""
    level = offset * [1, 1, 0]
    towards = level / max(float(np.linalg.norm(level)), 1e-9)
    wanted = towards * (velocity @ towards + gain * (np.linalg.norm(offset) - distance_m))
    wanted[2] = velocity[2] + gain * offset[2]
    return velocity_action(wanted, yaw, math.atan2(offset[1], offset[0]), TURN_GAIN)


@dataclass
class Oracle:
    """Perceives perfectly: it takes the environment's state-only observation."""

    distance_m: float
    speed_mps: float

    def __call__(self, observation: Observation) -> np.ndarray:
        offset, velocity = observation["tanker"].astype(float).reshape(2, 3)
        return (
            station_action(offset, velocity, self.distance_m, BEST_GAIN, observation["attitude"][2])
            if offset.any()
            else HOLD
        )


class Blind(Oracle):
    """Flies straight on, at the tanker's usual speed."""

    def __call__(self, observation: Observation) -> np.ndarray:
        return velocity_action(np.array([self.speed_mps, 0, 0]), 0.0, 0.0)


@dataclass
class Follower:
    model: agents.Model
    lens: Lens
    mount: np.ndarray  # on a gimbal, which turns only with the heading
    distance_m: float
    speed_mps: float
    period_s: float
    found: Any = None  # the latest boxes, to draw
    chosen: int | None = None

    def reset(self) -> None:
        agents.reset(self.model)
        self.track: LeaderTrack | None = None
        self._action, self._unseen_s = HOLD, math.inf
        self._velocity, self._waited_s = np.zeros(3), 0.0

    def reports(self) -> np.ndarray:
        boxes = self.found.xyxy[[] if self.chosen is None else [self.chosen]]
        return (boxes[:, :2] + boxes[:, 2:] - 1) / 2

    def look(self, observation: Observation) -> PosedCamera:
        self.found = as_detections(self.model(observation["image"]), CLASSES)
        heading = Rotation.from_euler("z", float(observation["attitude"][2])).as_matrix()
        return PosedCamera(self.lens, np.column_stack([heading @ self.mount, np.zeros(3)]))

    def cruising(self, offset: np.ndarray) -> np.ndarray:
        """The velocity of a tanker that flies away from us at its usual speed."""
        return offset * [1, 1, 0] * self.speed_mps / max(float(np.hypot(*offset[:2])), 1e-9)


class PaperFollower(Follower):
    """Acts on each frame's surest tanker. Without one it carries on briefly, and then stops."""

    def __call__(self, observation: Observation) -> np.ndarray:
        camera = self.look(observation)
        self.chosen, self._unseen_s = (
            surest_tanker(self.found, PAPER_SURE),
            self._unseen_s + self.period_s,
        )
        if self.chosen is not None:
            offset, self._unseen_s = offsets_of(self.found, camera)[self.chosen], 0.0
            self._action = station_action(
                offset,
                self.cruising(offset),
                self.distance_m,
                PAPER_GAIN,
                observation["attitude"][2],
            )
        return self._action if self._unseen_s <= PAPER_PATIENCE_S + 1e-9 else HOLD


class BestFollower(Follower):
    """Tracks the tanker through missed frames. If it is lost, it chases where the tanker should be,
    and then holds its place and turns to search."""

    def __call__(self, observation: Observation) -> np.ndarray:
        camera = self.look(observation)
        velocity = observation["gps"][3:].astype(float)
        self.chosen = None
        if self.track:
            self.track.coast((velocity + self._velocity) / 2, self.period_s)
            self.chosen = self.track.correct(self.found, camera, observation["image"])
        self._velocity = velocity
        is_adrift = self.track is None or self.track.unseen_s > ADRIFT_S
        least = SURE_AGAIN if self.track and not self.track.is_lost else FIRST_SIGHT
        if is_adrift and (sure := surest_tanker(self.found, least)) is not None:
            offset, self.chosen = offsets_of(self.found, camera)[sure], sure
            self.track = LeaderTrack(offset, self.cruising(offset))
        if self.track and self.track.unseen_s > CHASE_S:
            self.track = None
        if not self.track:
            self._waited_s += self.period_s
            return np.array([0, 0, 0, SEARCH_RADPS * (self._waited_s > WAIT_S)])
        offset, lead = self.track.state.reshape(2, 3)
        return station_action(offset, lead, self.distance_m, BEST_GAIN, observation["attitude"][2])
