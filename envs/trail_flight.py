"""The rules of trail following, for any number of drones on one backend."""

from typing import Any

import numpy as np
from numpy.random import Generator

from envs.backend import Backend
from envs.feed import Feed, Pacing
from envs.forest_settings import LOOK_AHEAD_M, TrailSettings
from envs.rotations import wrapped, yaw_of
from envs.route import Route
from envs.sim.threads import spread_over
from envs.task import FAILURE_REWARD, sensed

MAX_YAW_RATE = 1.5  # rad/s
VERGE_M = 0.75  # a drone this far past the trail's edge has left it
HEIGHT_GAIN, MAX_CLIMB = 2.5, 3.0  # 1/s, m/s
FAILURES = ("collision", "off_trail")
EVENTS = np.array(["", "timeout", "goal", "off_trail", "collision", "agent_error"], object)


class TrailFlight:
    """A step is `act`, then any `start`s, then `observe`."""

    def __init__(
        self,
        backend: Backend,
        route: Route,
        settings: TrailSettings,
        drones: int,
        state_only: bool,
        interventions: bool,
    ) -> None:
        self.backend, self.route, self.settings = backend, route, settings
        self.state_only, self.intervenes = state_only, interventions
        self.pacing = Pacing(settings)
        self.along, self.offset, self.furthest, self.time_limit_s = np.zeros((4, drones))
        self.steps, self.interventions, self.event = np.zeros((3, drones), int)
        self._rngs: dict[int, Generator] = {}
        self._feeds: dict[int, Feed[np.ndarray]] = {}
        # Oldest first.
        self._states = np.zeros((self.pacing.delay_steps + 1, drones, 6), np.float32)
        self._fresh: set[int] = set()
        self._to_rescue = np.empty(0, int)

    def start(self, drone: int, rng: Generator, along: float) -> None:
        self._rngs[drone] = rng
        self.steps[drone] = self.interventions[drone] = self.event[drone] = 0
        self.time_limit_s[drone] = 1.5 * (self.route.length_m - along) / self.settings.speed + 5
        self._place(drone, along, rng.uniform(-0.15, 0.15), rng.uniform(-0.15, 0.15))

    def _place(self, drone: int, along: float, offset: float = 0.0, turn: float = 0.0) -> None:
        position = self.route.beside(along, offset) - [0, 0, self.settings.height_m]
        yaw = float(self.route.bearing(position, along + LOOK_AHEAD_M)) + turn
        seed = int(self._rngs[drone].integers(2**62))
        self.backend.reset(drone, position, yaw, seed)
        self.along[drone] = self.furthest[drone] = along
        if not self.state_only:
            self._feeds[drone] = Feed(self.pacing.delay_steps, self.settings.camera.drop_rate, seed)
        self._fresh.add(drone)

    def _locate(self) -> None:
        self.truth = self.backend.truth()
        self.along, self.offset = self.route.locate(self.truth.position, self.along)

    def _advance(self, seconds: float) -> None:
        self.backend.advance(seconds)
        self._locate()

    def true_state(self) -> np.ndarray:
        """The state-only observation, as it is now."""
        truth, route = self.truth, self.route
        yaw = yaw_of(truth.orientation)
        north, east, _ = truth.velocity.T
        cos, sin = np.cos(yaw), np.sin(yaw)
        return np.column_stack([
            self.offset,
            wrapped(route.heading(self.along) - yaw),
            wrapped(route.bearing(truth.position, self.along + LOOK_AHEAD_M) - yaw),
            north * cos + east * sin,
            east * cos - north * sin,
            truth.angular_velocity[:, 2],
        ])  # fmt: skip

    def _photograph(self, drones: list[int]) -> None:
        def take(drone: int) -> None:
            self._feeds[drone].take(lambda: self.backend.capture(drone, self.settings.camera).image)

        spread_over(take, drones)

    def _perceive(self) -> None:
        if self.state_only:
            self._states[:-1] = self._states[1:]
            self._states[-1] = self.true_state()
        else:
            self._photograph(list(self._feeds))

    def _commands(self, actions: np.ndarray) -> np.ndarray:
        settings, actions = self.settings, actions.clip(-1, 1)
        speed = settings.speed / np.maximum(np.hypot(actions[:, 0], actions[:, 1]), 1)
        too_high = self.readings.altimeter - settings.height_m
        sink = (too_high * HEIGHT_GAIN).clip(-MAX_CLIMB, MAX_CLIMB)
        forward, right, turn = actions.T
        return np.array([forward * speed, right * speed, sink, turn * MAX_YAW_RATE]).T

    def act(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Fly one control period. Returns the rewards, and which episodes terminate or truncate."""
        is_invalid = ~np.isfinite(actions).all(axis=1)
        before = self.along
        self.backend.command(self._commands(np.where(is_invalid[:, None], 0.0, actions)))
        self.pacing.step(self._advance, self._perceive)
        self.steps += 1
        self.furthest = np.maximum(self.furthest, self.along)

        self.width = self.route.width_at(self.along)
        straying = np.abs(self.offset) / (self.width / 2 + VERGE_M)
        has_left = (straying > 1) | ((self.along < -5) & np.isfinite(self.width))
        has_failed = has_left | self.truth.collided
        has_arrived = self.along >= self.route.length_m
        is_late = self.steps * self.pacing.period_s >= self.time_limit_s
        happened = (is_late, has_arrived, has_left, self.truth.collided, is_invalid)
        self.event = (np.array(happened).T * np.arange(1, len(EVENTS))).max(axis=1)
        self.interventions += has_failed * self.intervenes

        progress = (self.along - before) / (self.settings.speed * self.pacing.period_s)
        # Going back costs in full, so that no circuit earns anything.
        reward = progress * np.where(progress > 0, np.maximum(1 - straying, 0), 1)
        terminated = is_invalid | has_arrived | (has_failed & (not self.intervenes))
        self._to_rescue = np.flatnonzero(has_failed & ~terminated & ~is_late)
        reward[has_failed | is_invalid] = FAILURE_REWARD
        return reward, terminated, is_late & ~terminated

    def observe(self) -> tuple[Any, dict[str, np.ndarray]]:
        """Observations and ground truth. At an intervention, the truth is the failure's."""
        if self._fresh:
            self._locate()
            self.width = self.route.width_at(self.along)
        info = {
            "time_s": self.steps * self.pacing.period_s,
            "position": self.truth.position,
            "orientation": self.truth.orientation,
            "along_m": self.along.copy(),
            "offset_m": self.offset,
            "width_m": self.width,
            "interventions": self.interventions.copy(),
            "event": EVENTS[self.event],
        }
        for drone in set(self._to_rescue.tolist()) - self._fresh:
            self._place(drone, self.furthest[drone])
            self._locate()
        fresh = sorted(self._fresh)
        self._fresh = set()
        self._to_rescue = np.empty(0, int)
        self.readings = readings = self.backend.sense()
        if self.state_only:
            if fresh:
                self._states[:, fresh] = self.true_state()[fresh]
            return self._states[0].copy(), info
        self._photograph(fresh)
        images = np.stack([self._feeds[drone].current for drone in range(len(self.along))])
        return sensed(readings) | {"image": images}, info
