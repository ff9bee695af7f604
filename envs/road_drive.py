"""The rules of driving a field road."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.random import Generator

from envs.backend import Actor, Backend
from envs.crossings import LONGEST_S, Crossing, Crossings
from envs.feed import Feed, Pacing
from envs.field_settings import CARRIER, RoadSettings
from envs.rotations import from_quaternion, wrapped, yaw_of
from envs.route import Route
from envs.task import ending_of, sensed_alone

LOOK_AHEAD_M = 1.0  # the road's bearing is that of the centre line this far on
FAILURES = ("collision", "off_road")
AXLES_M = np.array([-0.5, 0.5]) * CARRIER.wheelbase_m


class RoadDrive:
    def __init__(
        self,
        backend: Backend,
        route: Route,
        actors: Sequence[Actor],
        settings: RoadSettings,
        crossings_per_100_m: float,
        state_only: bool,
        intervenes: bool,
    ) -> None:
        self.backend, self.route, self.actors, self.settings = backend, route, actors, settings
        self.crossings_per_100_m = crossings_per_100_m
        self.state_only, self.intervenes = state_only, intervenes
        self.pacing = Pacing(settings)

    def start(self, rng: Generator, along: float) -> tuple[Any, dict[str, Any]]:
        self.rng, self.steps, self.interventions = rng, 0, 0
        self.crossings = Crossings(
            self.backend,
            self.route,
            self.actors,
            self.settings,
            self.crossings_per_100_m,
            along,
            rng,
        )
        driving_s = (self.route.length_m - along) / self.settings.speed
        self.time_limit_s = 1.5 * driving_s + 5 + LONGEST_S * len(self.crossings.every)
        self._place(along, rng.uniform(-0.08, 0.08), rng.uniform(-0.08, 0.08))
        return self._observation(), self._info("", None)

    def _place(self, along: float, offset: float = 0.0, turn: float = 0.0) -> None:
        seed = int(self.rng.integers(2**62))
        position = self.route.beside(along, offset) - [0, 0, CARRIER.ride_m]
        self.backend.reset(0, position, float(self.route.heading(along)) + turn, seed)
        self.along = self.furthest = along
        self.feed = Feed[np.ndarray](
            self.pacing.delay_steps, self.settings.camera.drop_rate * (not self.state_only), seed
        )
        self._locate()
        self._perceive()

    def _locate(self) -> None:
        self.truth = truth = self.backend.truth()
        self.position, self.yaw = truth.position[0], float(yaw_of(truth.orientation[0]))
        nose = from_quaternion(truth.orientation[0])[:, 0]
        self.speed = float(truth.velocity[0] @ nose)
        points = self.position + np.outer([0, *AXLES_M], nose)
        along, offsets = self.route.locate(points, np.full(3, self.along))
        self.along, self.offset = float(along[0]), float(offsets[0])
        self.width = float(self.route.width_at(self.along))
        self.has_wheel_off = bool(np.abs(offsets).max() + CARRIER.track_m / 2 > self.width / 2)

    def _state(self) -> np.ndarray:
        heading = float(self.route.heading(self.along))
        bearing = float(self.route.bearing(self.position, self.along + LOOK_AHEAD_M))
        turns = wrapped(heading - self.yaw), wrapped(bearing - self.yaw)
        return np.array(
            [self.offset, *turns, self.speed, self.crossings.clear_m(self.along)], np.float32
        )

    def _perceive(self) -> None:
        self.feed.take(
            self._state
            if self.state_only
            else lambda: self.backend.capture(0, self.settings.camera).image
        )

    def _observation(self) -> Any:
        seen = self.feed.current.copy()
        return seen if self.state_only else sensed_alone(self.backend.sense()) | {"image": seen}

    def _info(self, event: str, struck: Crossing | None) -> dict[str, Any]:
        return {
            "time_s": self.steps * self.pacing.period_s,
            "position": self.position.copy(),
            "orientation": self.truth.orientation[0].copy(),
            "along_m": self.along,
            "offset_m": self.offset,
            "width_m": self.width,
            "speed_mps": self.speed,
            "clear_m": self.crossings.clear_m(self.along),
            "wheel_off": self.has_wheel_off,
            "walker_hit": bool(struck and struck.is_alive),
            "interventions": self.interventions,
            "event": event,
        }

    def _advance(self, seconds: float) -> None:
        self.backend.advance(seconds)
        self._locate()
        self.crossings.advance(seconds, self.along, self.position, self.yaw)

    def step(self, action: np.ndarray) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        is_invalid = not np.isfinite(action).all()
        push, steering = (0.0, 0.0) if is_invalid else action.clip(-1, 1).tolist()
        speed, before = push * self.settings.speed, self.along
        yaw_rate = speed * math.tan(steering * CARRIER.max_steering) / CARRIER.wheelbase_m
        self.backend.command(np.array([[speed, 0, 0, yaw_rate]]))
        self.pacing.step(self._advance, self._perceive)
        self.steps += 1
        self.furthest = max(self.furthest, self.along)

        has_collided = bool(self.truth.collided[0])
        struck = self.crossings.struck(self.along, self.position, self.yaw, 0.3 * has_collided)
        straying = abs(self.offset) / (self.width / 2)
        happened = {
            "agent_error": is_invalid,
            "collision": has_collided or struck is not None,
            "off_road": straying > 1 or (self.along < -5 and math.isfinite(self.width)),
            "goal": self.along >= self.route.length_m,
            "timeout": self.steps * self.pacing.period_s >= self.time_limit_s,
        }
        end = ending_of(happened, self.intervenes)
        progress = (self.along - before) / (self.settings.speed * self.pacing.period_s)
        reward = end.reward(progress * (max(1 - straying, 0) if progress > 0 else 1))
        self.interventions += end.event in FAILURES and self.intervenes
        info = self._info(end.event, struck)
        if end.needs_rescue:
            if struck:
                self.crossings.clear_away(struck)
            self._place(self.furthest)
        return self._observation(), reward, end.terminated, end.truncated, info
