"""The rules of holding formation behind a tanker."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.random import Generator

from envs.backend import Actor, Backend
from envs.feed import Feed, Pacing
from envs.formation_settings import FormationSettings
from envs.manoeuvres import Manoeuvres
from envs.rotations import from_quaternion
from envs.route import Route
from envs.task import FULL_ACTION, ending_of, sensed_alone

FAILURES = ("collision",)
TOUCHING_M = 1.5  # between centres; birds keep out of the way
UNSEEN = -1.0, -1.0


class FormationFlight:
    def __init__(
        self,
        backend: Backend,
        route: Route,
        actors: Sequence[Actor],
        settings: FormationSettings,
        agility: float,
        state_only: bool,
    ) -> None:
        self.backend, self.actors, self.settings = backend, actors, settings
        self.agility, self.state_only = agility, state_only
        self.origin, self.heading = route.point(0.0), float(route.heading(0.0))
        self.pacing = Pacing(settings)

    def start(self, rng: Generator) -> tuple[Any, dict[str, Any]]:
        settings, seed = self.settings, int(rng.integers(2**62))
        self.home = self.origin - [0, 0, settings.height_m]
        lead = self.home + 0.85 * settings.distance_m * np.array(
            [math.cos(self.heading), math.sin(self.heading), 0]
        )
        self.manoeuvres = Manoeuvres(self.actors, lead, self.heading, settings, self.agility, rng)
        self.backend.reset(0, self.home, self.heading, seed)
        self.feed = Feed[np.ndarray](
            self.pacing.delay_steps, settings.camera.drop_rate * (not self.state_only), seed
        )
        self.time_s, self._offsets = 0.0, np.empty((0, 3))
        self._show(0.0)
        self._perceive()
        return self._observation(), self._info("")

    def _advance(self, seconds: float) -> None:
        self.backend.advance(seconds)
        self._show(self.pacing.later(self.time_s, seconds))

    def _show(self, time_s: float) -> None:
        """Put the actors where they are at that time."""
        self.time_s, self.truth, flights = time_s, self.backend.truth(), self.manoeuvres
        self.backend.move(self.actors, poses := flights.poses(time_s))
        aircraft = [index for index in (flights.tanker, flights.receiver) if index is not None]
        offsets = poses[aircraft, :, 3] - self.truth.position[0]
        # The nearest that each came during the step, so that speed cannot pass through one.
        moved = offsets - self._offsets if time_s else 0 * offsets
        shares = ((offsets * moved).sum(axis=1) / (moved**2).sum(axis=1).clip(1e-12)).clip(0, 1)
        nearest = float(np.linalg.norm(offsets - shares[:, None] * moved, axis=1).min(initial=1e3))
        self.nearest_m: float = min(nearest, self.nearest_m) if time_s else nearest
        self._offsets, self.places = offsets, poses[:, :, 3]

    def _pixel(self, index: int | None) -> tuple[float, float]:
        """Of an aircraft's centre, if it is in the frame."""
        camera, body = self.settings.camera, from_quaternion(self.truth.orientation[0])
        if index is None:
            return UNSEEN
        ahead, *across = (
            self.places[index] - self.truth.position[0] - body @ camera.position
        ) @ camera.rotation_on(body)
        x, y = (
            np.divide(across, max(ahead, 1e-9)) * camera.matrix.diagonal()[:2]
            + camera.matrix[:2, 2]
        ).tolist()
        return (x, y) if ahead > 0 and 0 <= x < camera.width and 0 <= y < camera.height else UNSEEN

    def _state(self) -> np.ndarray:
        flights = self.manoeuvres
        if flights.tanker is None:
            return np.zeros(6, np.float32)
        velocity = (
            flights.poses(self.time_s + 0.1)[flights.tanker, :, 3] - self.places[flights.tanker]
        ) / 0.1
        return np.hstack([self._offsets[0], velocity], dtype=np.float32)

    def _perceive(self) -> None:
        self.feed.take(
            self._state
            if self.state_only
            else lambda: self.backend.capture(0, self.settings.camera).image
        )

    def _observation(self) -> dict[str, np.ndarray]:
        seen = {"tanker" if self.state_only else "image": self.feed.current.copy()}
        return sensed_alone(self.backend.sense()) | seen

    def _info(self, event: str) -> dict[str, Any]:
        flights, position = self.manoeuvres, self.truth.position[0]
        lead = self.home if flights.tanker is None else self.places[flights.tanker]
        distance_m = float(np.linalg.norm(lead - position))
        names = ("tanker_x", "tanker_y", "receiver_x", "receiver_y", "lead_north_m", "lead_east_m")
        seen = (*self._pixel(flights.tanker), *self._pixel(flights.receiver), *lead[:2].tolist())
        return dict(zip(names, seen, strict=True)) | {
            "time_s": self.time_s,
            "position": position.copy(),
            "orientation": self.truth.orientation[0].copy(),
            # With no tanker, it is the distance from where the follower began.
            "distance_error_m": distance_m
            - self.settings.distance_m * (flights.tanker is not None),
            "nearest_m": self.nearest_m,
            "event": event,
        }

    def step(self, action: np.ndarray) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        is_invalid, self.nearest_m = not np.isfinite(action).all(), math.inf
        self.backend.command((np.nan_to_num(action).clip(-1, 1) * FULL_ACTION)[None])
        self.pacing.step(self._advance, self._perceive)
        happened = {
            "agent_error": is_invalid,
            "collision": bool(self.truth.collided[0]) or self.nearest_m < TOUCHING_M,
            "timeout": self.time_s >= self.settings.duration_s - 1e-9,
        }
        end = ending_of(happened, intervenes=False)
        info = self._info(end.event)
        closeness = max(1 - abs(info["distance_error_m"]) / self.settings.distance_m, 0)
        reward = end.reward(closeness * (info["tanker_x"] >= 0))
        return self._observation(), reward, end.terminated, end.truncated, info
