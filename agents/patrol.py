"""Teams that sweep a strip and report the targets in it.

An action has a row for each drone. After each, `reports()` gives the north, east and class of the
targets that the team has just made up its mind about. A report cannot be taken back.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

import agents
from agents.flying import GAIN, Observation, velocity_action
from perception.camera import Lens, PosedCamera
from perception.detection.boxes import Detections, as_detections
from perception.patrol.designs import CLASSES, KINDS
from perception.registration import Detector
from perception.team.association import views_of
from perception.team.decisions import Fused, surest_of
from perception.team.pipeline import Shot, paper_fusion, team_layout
from perception.team.tracker import Tracker

NOTHING = np.empty((0, 3))
# Chosen on training seeds.
PAPER_SURE, BEST_SURE, SAME_TARGET_M = 0.5, 0.35, 1.5
SETTLED_INSTANTS, DISPUTED_SHARE = 3, 0.25
LOOK_S, LOOK_HEIGHT, LOOKING_PACE, MOST_DELAY = 3.0, 0.72, 0.5, 0.25


def stations(observation: Observation, time_s: float) -> tuple[np.ndarray, np.ndarray]:
    """Where each drone should be at a time of the plan, and its velocity there."""
    plan = observation["plan"].astype(float)
    velocity = plan[:, 5:] * np.column_stack(
        [np.cos(plan[:, 3]), np.sin(plan[:, 3]), np.zeros(len(plan))]
    )
    return plan[:, :3] + velocity * time_s, velocity


def fly_to(observation: Observation, places: np.ndarray, velocities: np.ndarray) -> np.ndarray:
    wanted = velocities + GAIN * (places - observation["gps"][:, :3])
    return velocity_action(wanted, observation["attitude"][:, 2], observation["plan"][:, 3])


def sweep(observation: Observation) -> np.ndarray:
    """Keeps to the plan, and sees nothing."""
    return fly_to(observation, *stations(observation, float(observation["clock"][0, 0])))


class Reporter:
    _news = NOTHING

    def reports(self) -> np.ndarray:
        return self._news


class Oracle(Reporter):
    """Perceives perfectly: it takes the environment's state-only observation."""

    def reset(self) -> None:
        self._told: set[float] = {-1}

    def __call__(self, observation: Observation) -> np.ndarray:
        targets = observation["targets"]
        self._news = targets[~np.isin(targets[:, 0], list(self._told))][:, [2, 3, 1]]
        self._told.update(targets[:, 0].tolist())
        return sweep(observation)


@dataclass
class Team(Reporter):
    """Each drone runs the model on its own image."""

    model: agents.Model
    lens: Lens
    height_m: float

    def __post_init__(self) -> None:
        self.shown: dict[int, Detections] = {}  # the latest fused boxes by drone, to draw

    def _look(
        self, observation: Observation
    ) -> tuple[list[int], list[Detections], list[PosedCamera]]:
        heard = np.flatnonzero(observation["heard"]).tolist()
        views = [as_detections(self.model(observation["image"][drone]), CLASSES) for drone in heard]
        cameras = [
            PosedCamera(self.lens, observation["camera_pose"][drone].astype(float))
            for drone in heard
        ]
        return heard, views, cameras

    def _ground_down(self, observation: Observation) -> float:
        return float(observation["plan"][0, 2]) + self.height_m


@dataclass
class PaperTeam(Team):
    """Fuses each instant alone, and reports what it has not already reported in that place."""

    detector: Detector = "surf"

    def reset(self) -> None:
        agents.reset(self.model)
        self._told = NOTHING

    def _sightings(
        self, fused: Fused, cameras: Sequence[PosedCamera], ground_down: float
    ) -> np.ndarray:
        boxes = Detections.joined(fused.own)
        centres = [(each.xyxy[:, :2] + each.xyxy[:, 2:] - 1) / 2 for each in fused.own]
        places = np.concatenate(
            [
                camera.on_level(at, ground_down - 0.8)
                for camera, at in zip(cameras, centres, strict=True)
            ]
        )
        sums = np.column_stack([np.bincount(fused.groups, axis) for axis in places[:, :2].T])
        surest = surest_of(fused.groups, boxes.confidence)
        rows = np.column_stack([sums / np.bincount(fused.groups)[:, None], boxes.labels[surest]])
        return rows[(boxes.confidence[surest] >= PAPER_SURE) & np.isfinite(rows).all(axis=1)]

    def __call__(self, observation: Observation) -> np.ndarray:
        (heard, views, cameras) = self._look(observation)
        ground_down = self._ground_down(observation)
        self._news, self.shown = NOTHING, {}
        if len(views_of(views)):
            shots = [
                Shot(observation["image"][drone], camera, ground_down, self.detector)
                for drone, camera in zip(heard, cameras, strict=True)
            ]
            fused = paper_fusion(views, team_layout(shots))
            self.shown = dict(zip(heard, fused.views, strict=True))
            rows = self._sightings(fused, cameras, ground_down)
            apart = [1, 1, 10 * SAME_TARGET_M]
            self._news = rows[cKDTree(self._told * apart).query(rows * apart)[0] > SAME_TARGET_M]
            self._told = np.vstack([self._told, self._news])
        return sweep(observation)


@dataclass
class BestTeam(Team):
    """Tracks targets on one map. The nearest drone drops down to look at one that is disputed."""

    pose_spread_m: float = 0.5
    looks_again: bool = True

    def reset(self) -> None:
        agents.reset(self.model)
        self._tracker: Tracker | None = None
        self._told: list[int] = []
        self._visited: list[int] = []
        self._visit: tuple[int, int, float] | None = None  # a drone, a track, and when it ends
        self._clock_s = self._delay_s = 0.0

    def _disputed(self, tracker: Tracker) -> np.ndarray:
        scores = np.sort(tracker.scores, axis=1)
        is_split = scores[:, -2] > DISPUTED_SHARE * scores.sum(axis=1)
        return (
            is_split & (scores.sum(axis=1) > 0.5) & ~np.isin(tracker.tracks["number"], self._told)
        )

    def _report(self, tracker: Tracker) -> None:
        tracks, scores = tracker.tracks, tracker.scores
        is_settled = (tracks["instants"] >= SETTLED_INSTANTS) & ~self._disputed(tracker)
        is_leaving = (tracks["instants"] >= 2) & (tracks["seen_s"] < tracker.time_s)
        is_new = (
            (is_settled | is_leaving)
            & (scores.max(axis=1) >= BEST_SURE)
            & ~np.isin(tracks["number"], self._told)
        )
        self._news = np.column_stack([tracker.positions, scores.argmax(axis=1)])[is_new]
        self._told = [*np.intersect1d(self._told, tracks["number"]), *tracks["number"][is_new]]

    def _choose_visit(self, tracker: Tracker, heard: list[int], places: np.ndarray) -> None:
        tracks = tracker.tracks
        is_wanted = (
            self._disputed(tracker)
            & (tracks["instants"] >= 2)
            & (tracks["seen_s"] == tracker.time_s)
        )
        is_wanted &= ~np.isin(tracks["number"], self._visited) & (
            np.hypot(*tracks["velocity"].T) < 1.5
        )
        if is_wanted.any():
            track = int(np.argmax(is_wanted * np.sort(tracker.scores, axis=1)[:, -2]))
            drone = heard[
                np.linalg.norm(places[heard, :2] - tracker.positions[track], axis=1).argmin()
            ]
            self._visit = drone, int(tracks["number"][track]), tracker.time_s + LOOK_S
            self._visited.append(self._visit[1])

    def __call__(self, observation: Observation) -> np.ndarray:
        plan, time_s = observation["plan"][0], float(observation["clock"][0, 0])
        tracker = self._tracker = self._tracker or Tracker(
            KINDS, float(plan[3]), self._ground_down(observation), self.pose_spread_m
        )
        heard, views, cameras = self._look(observation)
        self.shown = dict(zip(heard, tracker.update(time_s, views, cameras).views, strict=True))
        self._report(tracker)

        pace = (
            LOOKING_PACE if self._visit and self._delay_s < MOST_DELAY * plan[4] / plan[5] else 1.0
        )
        self._delay_s += (1 - pace) * (time_s - self._clock_s)
        self._clock_s = time_s
        places, velocities = stations(observation, time_s - self._delay_s)
        velocities *= pace
        if self.looks_again and not self._visit:
            self._choose_visit(tracker, heard, places)
        if self._visit:
            drone, number, until_s = self._visit
            wanted = self._disputed(tracker) & (tracker.tracks["number"] == number)
            if time_s < until_s and wanted.any():
                # It stays nearer to its own lane than to the next, and within reach of its station.
                reach_m = np.linalg.norm(np.diff(places[:2], axis=0)).item() * 0.4 or 6.0
                pull = tracker.positions[wanted][0] - places[drone, :2]
                places[drone, :2] += pull * min(reach_m / max(float(np.hypot(*pull)), 1e-9), 1)
                places[drone, 2] += (1 - LOOK_HEIGHT) * self.height_m * (self.height_m >= 28)
            else:
                self._visit = None
        return fly_to(observation, places, velocities)
