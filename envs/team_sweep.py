"""The rules of a patrol: a team sweeps a strip, line abreast, and reports to its middle drone."""

from collections import deque
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator

from envs.backend import Actor, Backend
from envs.feed import Feed, Pacing
from envs.motion import Courses
from envs.patrol_settings import PatrolSettings
from envs.rotations import from_angles, from_quaternion
from envs.route import Route
from envs.task import FULL_ACTION, ending_of, sensed
from envs.worlds.district.classes import FIRST_TARGET, TARGET_LABELS

FAILURES = ("collision",)
MOST_IN_VIEW = 1024
NEAR_VIEW = 2.0  # a target is followed while it is within this many half-frames of a view's centre
TARGET_COLUMNS = ("target", "class", "north_m", "east_m", "due")


def message(image: np.ndarray | None, pose: np.ndarray, age_s: float) -> dict[str, np.ndarray]:
    told = {
        "camera_pose": pose.astype(np.float32),
        "age": np.array([age_s], "f4"),
        "heard": np.ones(1, "f4"),
    }
    return told if image is None else told | {"image": image}


class TeamSweep:
    def __init__(
        self,
        backend: Backend,
        route: Route,
        actors: Sequence[Actor],
        area: Sequence[Sequence[float]],
        settings: PatrolSettings,
        state_only: bool,
        intervenes: bool,
    ) -> None:
        """Only the targets within `area`, a polygon, are due. An empty one holds them all."""
        self.backend, self.settings, self.courses = backend, settings, Courses(actors)
        self.area, self.state_only, self.intervenes = np.array(area, "f4"), state_only, intervenes
        self.origin, end = route.point(np.array([0, route.length_m]))
        self.length_m = float(np.linalg.norm((end - self.origin)[:2]))
        self.heading = float(np.arctan2(*(end - self.origin)[1::-1]))
        self.axes = from_angles(0, 0, self.heading)
        self.cameras = [settings.camera_of(drone) for drone in range(settings.drones)]
        self.pacing = Pacing(settings)

    def station(self, along_m: float, offset_m: float) -> np.ndarray:
        return self.origin + self.axes @ [along_m, offset_m, -self.settings.height_m]

    def start(self, rng: Generator) -> tuple[Any, dict[str, Any]]:
        settings, self.rng, self.steps = self.settings, rng, 0
        for drone in range(settings.drones):
            self._place(drone, 0.0)
        self.feeds = [
            Feed[dict[str, np.ndarray]](
                self.pacing.delay_steps, settings.camera.drop_rate, int(seed)
            )
            for seed in rng.integers(2**62, size=settings.drones)
        ]
        self.in_flight: deque[list[dict[str, np.ndarray]]] = deque(maxlen=settings.link_hops + 1)
        self.told: dict[int, list[float]] = {}
        self.covered: set[int] = set()
        self._show(0.0)
        self._perceive()
        self._cover()
        return self._observation(), self._info("")

    def _place(self, drone: int, along_m: float) -> None:
        spot = self.station(along_m, self.settings.offsets_m[drone])
        self.backend.reset(drone, spot, self.heading, int(self.rng.integers(2**62)))

    @property
    def is_flying(self) -> np.ndarray:
        has_dropped = self.settings.dropout_s is not None and self.time_s >= self.settings.dropout_s
        return np.arange(self.settings.drones) >= has_dropped

    def _advance(self, seconds: float) -> None:
        self.backend.advance(seconds)
        self._show(self.pacing.later(self.time_s, seconds))

    def _show(self, time_s: float) -> None:
        """Put the actors where they are at that time."""
        self.time_s: float = time_s
        self.backend.move(self.courses.actors, self.courses.poses(time_s))
        self.truth = self.backend.truth()
        self.places = (self.truth.position - self.origin) @ self.axes

    def _camera_pose(self, drone: int) -> np.ndarray:
        body, camera = from_quaternion(self.truth.orientation[drone]), self.cameras[drone]
        return np.column_stack(
            [camera.rotation_on(body), self.truth.position[drone] + body @ camera.position]
        )

    def _perceive(self) -> None:
        for drone, feed in enumerate(self.feeds):
            pose = self.settings.noisy_pose(self._camera_pose(drone), self.rng)

            def look(drone: int = drone, pose: np.ndarray = pose) -> dict[str, np.ndarray]:
                image = (
                    None
                    if self.state_only
                    else self.backend.capture(drone, self.cameras[drone]).image
                )
                return message(image, pose, -self.time_s)

            feed.take(look)

    def _cover(self) -> int:
        """Find where each target is. Returns how many have come into a frame for the first time."""
        found, reach = self.backend.locate(TARGET_LABELS), np.inf
        for drone in np.flatnonzero(self.is_flying).tolist():
            pose, camera = self._camera_pose(drone), self.cameras[drone]
            ahead, *across = ((found.position - pose[:, 3]) @ pose[:, :3]).T
            halves = (camera.matrix[:2, 2] / camera.matrix.diagonal()[:2])[:, None]
            reach = np.minimum(reach, np.abs(across / halves).max(axis=0) / ahead.clip(1e-9))
        along, aside, _ = ((found.position - self.origin) @ self.axes).T
        is_inside = (
            (along >= 0) & (along <= self.length_m) & (np.abs(aside) <= self.settings.reach_m)
        )
        for index in np.flatnonzero(is_inside) if len(self.area) else ():
            is_inside[index] = (
                cv2.pointPolygonTest(self.area, found.position[index, :2].tolist(), False) >= 0
            )
        is_seen = np.full(len(along), reach <= 1)
        is_parked = ~np.isin(found.names, [actor.name for actor in self.courses.actors])
        is_due = is_inside & (is_seen | (is_parked & (not self.steps)))
        rows = np.column_stack(
            [
                found.instance,
                found.label - FIRST_TARGET,
                found.position[:, :2].round(2),
                is_due * (1 + is_seen),
            ]
        )
        self.in_view = rows[is_seen, :4][:MOST_IN_VIEW]
        self.news = []
        for row in rows[is_due | (reach <= NEAR_VIEW)].tolist():
            before = self.told.get(int(row[0]), [0])
            row[-1] = max(row[-1], before[-1])
            if row != before:
                self.told[int(row[0])] = row
                self.news.append(row)
        fresh = set(found.instance[is_inside & is_seen].tolist()) - self.covered
        self.covered |= fresh
        return len(fresh)

    def _observation(self) -> dict[str, np.ndarray]:
        """What has reached the middle drone. A message that is lost, or yet to come, is zeros."""
        settings, own = self.settings, [feed.current for feed in self.feeds]
        self.in_flight.append(own)
        is_heard = (self.rng.uniform(size=len(own)) >= settings.link_loss) & (
            len(self.in_flight) == self.in_flight.maxlen
        )
        is_heard[settings.middle] = True
        arrived = list(self.in_flight[0])
        arrived[settings.middle] = own[settings.middle]
        seen = {name: np.stack([each[name] for each in arrived]) for name in own[0]}
        seen["age"] += self.time_s
        for values in seen.values():
            values[~(is_heard & self.is_flying)] = 0
        plans = [
            [*self.station(0, offset), self.heading, self.length_m, settings.speed]
            for offset in settings.offsets_m
        ]
        seen |= sensed(self.backend.sense()) | {
            "plan": np.array(plans, "f4"),
            "clock": np.full((len(own), 1), self.time_s, np.float32),
        }
        if self.state_only:
            seen["targets"] = np.full((MOST_IN_VIEW, 4), -1, np.float32)
            seen["targets"][: len(self.in_view)] = self.in_view
        return seen

    def _info(self, event: str) -> dict[str, Any]:
        middle, offsets = self.settings.middle, self.places[:, 1] - self.settings.offsets_m
        return {
            "time_s": self.time_s,
            "position": self.truth.position[middle].copy(),
            "orientation": self.truth.orientation[middle].copy(),
            "team": np.column_stack([np.arange(len(offsets)), self.truth.position]),
            "along_m": float(self.places[middle, 0]),
            "offset_m": float(offsets[np.abs(offsets).argmax()]),
            "targets": np.reshape(self.news, (-1, len(TARGET_COLUMNS))),
            "event": event,
        }

    def step(self, actions: np.ndarray) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        is_invalid = not np.isfinite(actions).all()
        self.backend.command(
            np.nan_to_num(actions).clip(-1, 1) * FULL_ACTION * self.is_flying[:, None]
        )
        self.steps += 1
        self.pacing.step(self._advance, self._perceive)
        reward, crashed = float(self._cover()), np.flatnonzero(self.truth.collided)
        happened = {
            "agent_error": is_invalid,
            "collision": len(crashed) > 0,
            "goal": bool((self.places[self.is_flying, 0] >= self.length_m).all()),
            "timeout": self.time_s >= 1.5 * self.length_m / self.settings.speed + 10,
        }
        end = ending_of(happened, self.intervenes)
        info = self._info(end.event)
        for drone in crashed.tolist():
            self._place(drone, float(self.places[drone, 0]))
        return self._observation(), end.reward(reward), end.terminated, end.truncated, info
