"""`Skyloop/ForestTrail-v0`."""

from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.utils import seeding
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.random import Generator

from envs.forest_settings import TrailSettings
from envs.sim.embedded import EmbeddedBackend
from envs.sim.threads import spread_over
from envs.sites import open_site
from envs.task import Setup, TaskEnv, image_space, sensor_spaces, shaped, vector
from envs.trail_flight import TrailFlight
from envs.worlds.forest import build_forest
from envs.worlds.forest.flora import CLASS_NAMES

MAX_WORLDS = 256  # in one vector environment; each takes about 40 MB


def _open(setup: Setup[TrailSettings], world: int, drones: int) -> TrailFlight:
    settings, conditions = setup.settings, setup.settings.conditions(world)
    if setup.scene:
        backend, route = open_site(
            setup.backend, setup.scene, world, conditions.length_m, settings.height_m, CLASS_NAMES
        )
    else:
        forest = build_forest(world, conditions)
        backend, route = EmbeddedBackend(forest.world, drones), forest.route
    return TrailFlight(backend, route, settings, drones, setup.state_only, setup.intervenes)


def _spaces(setup: Setup[TrailSettings]) -> tuple[spaces.Space[Any], spaces.Space[Any]]:
    seen = spaces.Dict(sensor_spaces() | {"image": image_space(setup.settings.camera)})
    return vector(6) if setup.state_only else seen, spaces.Box(-1, 1, (3,), np.float32)


def _restart(flight: TrailFlight, drone: int, rng: Generator) -> None:
    flight.start(drone, rng, rng.uniform(0, 0.8 * flight.route.length_m))


def _actions(given: Any, shape: tuple[int, ...]) -> np.ndarray:
    return shaped(given, shape, "forward, right and yaw").reshape(-1, 3)


class ForestTrailEnv(TaskEnv[TrailSettings, TrailFlight]):
    """Fly a quadrotor along a forest trail. It holds its height by itself.

    Actions: forward and right speed as shares of `speed`, and yaw rate to the right as a share of
    1.5 rad/s. The speed over the ground is capped at `speed`.

    Observations: `image`; `imu` (gyroscope, accelerometer); `attitude`; `gps` (position, velocity);
    and `altimeter`. With `observation="state"` nothing is rendered, and they are six true values:
    the offset right of the centre line, the trail's heading and bearing from the nose, forward and
    right speed, and yaw rate.

    Reward: progress along the trail, 1 a step at full speed, falling to 0 from the centre line to
    where the drone has left the trail; -10 for a failure.

    Start: `reset(seed=n)` builds world n and starts at its trailhead. `reset()` stays in the world,
    and starts anywhere on the first 80% of the trail.

    End: `info["event"]` is "goal", "collision", "off_trail" (0.75 m past the edge) or "agent_error"
    (an action that is not finite), which terminate, or "timeout" (1.5 times the time at full speed,
    and 5 s), which truncates.

    Arguments: `observation`; `interventions`, to put a drone that fails back on the trail and go
    on; `world`, to stay in one world whatever the seed; `backend`, an `airsim://` address or a
    stock AirSim client; `scene`, a scene file, along whose route the seed then picks a stretch; and
    the fields of `TrailSettings`.
    """

    settings_kind = TrailSettings

    def _spaces(self) -> tuple[spaces.Space[Any], spaces.Space[Any]]:
        return _spaces(self.setup)

    def _open(self, world: int) -> TrailFlight:
        return _open(self.setup, world, 1)

    def _observe(self) -> tuple[Any, dict[str, Any]]:
        seen, info = self.task.observe()
        first = {key: row[0] for key, row in seen.items()} if isinstance(seen, dict) else seen[0]
        return first, {key: row[0] for key, row in info.items()}

    def _start(self, is_first: bool) -> tuple[Any, dict[str, Any]]:
        if is_first:
            self.task.start(0, self.np_random, 0.0)
        else:
            _restart(self.task, 0, self.np_random)
        return self._observe()

    def step(self, action: np.ndarray) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        reward, terminated, truncated = self.task.act(_actions(action, (3,)))
        seen, info = self._observe()
        return seen, float(reward[0]), bool(terminated[0]), bool(truncated[0]), info


class ForestTrailVectorEnv(VectorEnv[Any, np.ndarray, np.ndarray]):
    """Environment `i` after `reset(seed=n)` gives the bytes of a single one seeded `n + i`.

    Drones in one world (`world=n`) step in one kernel call, and cameras render on threads.
    """

    metadata = ForestTrailEnv.metadata | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(self, num_envs: int = 1, render_mode: str | None = None, **arguments: Any) -> None:
        self._setup = setup = Setup(TrailSettings, render_mode, **arguments)
        if setup.scene:
            raise ValueError("a scene or an AirSim serves one environment; use gymnasium.make")
        if num_envs < 1 or (setup.world is None and num_envs > MAX_WORLDS):
            raise ValueError(
                f"num_envs must be 1 to {MAX_WORLDS}; for more, share one with world=SEED"
            )
        self.num_envs, self.render_mode = num_envs, render_mode
        self.metadata = self.metadata | {"render_fps": setup.settings.control_hz}
        self.single_observation_space, self.single_action_space = _spaces(setup)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._each = 1 if setup.world is None else num_envs  # drones in a flight
        self._flights: list[TrailFlight] = []
        self._rngs: list[Generator] = []
        self._has_ended = np.zeros(num_envs, bool)

    def _drone(self, index: int) -> tuple[TrailFlight, int]:
        return self._flights[index // self._each], index % self._each

    def _observe(self) -> tuple[Any, dict[str, Any]]:
        seen, info = (
            _joined(parts) for parts in zip(*(f.observe() for f in self._flights), strict=True)
        )
        return seen, info | {f"_{key}": np.ones(self.num_envs, bool) for key in info}

    def reset(
        self, *, seed: int | list[int] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        if options:
            raise ValueError(f"reset takes no options, and was given {', '.join(options)}")
        self._has_ended[:] = False
        if seed is None and self._flights:
            for index, rng in enumerate(self._rngs):
                _restart(*self._drone(index), rng)
            return self._observe()
        seeds = (
            seed
            if isinstance(seed, list)
            else [None if seed is None else seed + i for i in range(self.num_envs)]
        )
        if len(seeds) != self.num_envs:
            raise ValueError(f"{len(seeds)} seeds were given for {self.num_envs} environments")
        super().reset(seed=seeds[0])
        self._rngs = [seeding.np_random(each)[0] for each in seeds]
        firsts = range(0, self.num_envs, self._each)
        worlds = [self._setup.choose_world(seeds[index], self._rngs[index]) for index in firsts]
        self._flights = [_open(self._setup, world, self._each) for world in worlds]
        for index, rng in enumerate(self._rngs):
            flight, drone = self._drone(index)
            flight.start(drone, rng, 0.0)
        return self._observe()

    def step(
        self, actions: np.ndarray
    ) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        if not self._flights:
            raise RuntimeError("call reset() first")
        shares = _actions(actions, (self.num_envs, 3)).reshape(len(self._flights), -1, 3)
        pairs = list(zip(self._flights, shares, strict=True))
        results = spread_over(lambda pair: pair[0].act(pair[1]), pairs)
        reward, terminated, truncated = (
            np.concatenate(part) for part in zip(*results, strict=True)
        )
        for index in np.flatnonzero(self._has_ended).tolist():
            _restart(*self._drone(index), self._rngs[index])
            reward[index], terminated[index], truncated[index] = 0, False, False
        self._has_ended = terminated | truncated
        seen, info = self._observe()
        return seen, reward, terminated, truncated, info

    def render(self) -> Any:
        def view(index: int) -> np.ndarray:
            flight, drone = self._drone(index)
            return flight.backend.capture(drone, flight.settings.camera).image

        return tuple(spread_over(view, range(self.num_envs))) if self.render_mode else None


def _joined(parts: tuple[Any, ...]) -> Any:
    if len(parts) == 1:
        return parts[0]
    if isinstance(parts[0], dict):
        return {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}
    return np.concatenate(parts)
