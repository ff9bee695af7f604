"""What every environment shares: its arguments, its sensors, and where its worlds come from."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Generic, Literal, NamedTuple, Protocol, TypeVar

import numpy as np
from gymnasium import Env, spaces
from gymnasium.envs.registration import EnvSpec
from numpy.random import Generator

from envs.airsim.transport import parse_address
from envs.backend import Backend, Camera, Readings
from envs.scene_file import SceneFile, SceneTruth, read_scene
from envs.settings import FIRST_TRAINING_SEED, TaskSettings, checked

SENSOR_LIMIT = 1e4
FAILURE_REWARD = -10.0
FULL_ACTION = np.array([8.0, 8.0, 4.0, 1.0])  # forward, right and down in m/s, and yaw in rad/s

Settings = TypeVar("Settings", bound=TaskSettings)


class Rules(Protocol):
    """One world's running task."""

    backend: Backend


Running = TypeVar("Running", bound=Rules)


def vector(*shape: int) -> spaces.Box:
    return spaces.Box(-SENSOR_LIMIT, SENSOR_LIMIT, shape, np.float32)


def image_space(camera: Camera, *count: int) -> spaces.Box:
    return spaces.Box(0, 255, (*count, camera.height, camera.width, 3), np.uint8)


def sensor_spaces(*count: int) -> dict[str, spaces.Space[Any]]:
    sizes = {"altimeter": 1, "attitude": 3, "gps": 6, "imu": 6}
    return {name: vector(*count, size) for name, size in sizes.items()}


def sensed(readings: Readings) -> dict[str, np.ndarray]:
    """A row for each vehicle."""
    return {
        "altimeter": readings.altimeter[:, None].astype(np.float32),
        "attitude": readings.attitude.astype(np.float32),
        "gps": np.hstack([readings.gps_position, readings.gps_velocity], dtype=np.float32),
        "imu": np.hstack([readings.gyroscope, readings.accelerometer], dtype=np.float32),
    }


def sensed_alone(readings: Readings) -> dict[str, np.ndarray]:
    return {name: rows[0] for name, rows in sensed(readings).items()}


class Ending(NamedTuple):
    event: str
    has_failed: bool
    terminated: bool
    truncated: bool

    @property
    def needs_rescue(self) -> bool:
        return self.has_failed and not (self.terminated or self.truncated)

    def reward(self, earned: float) -> float:
        return FAILURE_REWARD if self.has_failed else earned


def ending_of(happened: Mapping[str, bool], intervenes: bool) -> Ending:
    """The event is the first that happened. Any but "goal" and "timeout" is a failure."""
    event = next((name for name, is_so in happened.items() if is_so), "")
    has_failed = event not in ("", "goal", "timeout")
    is_fatal = event == "agent_error" or (has_failed and not intervenes)
    terminated = is_fatal or happened.get("goal", False)
    return Ending(event, has_failed, terminated, happened["timeout"] and not terminated)


def shaped(given: Any, shape: tuple[int, ...], meaning: str) -> np.ndarray:
    actions = np.asarray(given, float)
    if actions.shape != shape:
        raise ValueError(f"the action has shape {actions.shape}, not {shape}: {meaning}")
    return actions


class Setup(Generic[Settings]):
    """An environment's arguments, checked."""

    def __init__(
        self,
        kind: type[Settings],
        /,
        render_mode: str | None = None,
        observation: Literal["camera", "state"] = "camera",
        interventions: bool = False,
        world: int | None = None,
        backend: Any = "embedded",
        scene: str | Path | None = None,
        **settings: Any,
    ) -> None:
        if render_mode not in (None, "rgb_array"):
            raise ValueError(f"render_mode is {render_mode!r}; use 'rgb_array' or None")
        if observation not in ("camera", "state"):
            raise ValueError(f"observation is {observation!r}; use 'camera' or 'state'")
        self.settings = checked(kind, settings)
        self.state_only = observation == "state"
        self.world, self.backend = world, backend
        self.scene = read_scene(Path(scene)) if scene else None
        if backend != "embedded":
            self.scene = self.scene or SceneTruth(SceneFile())
            if isinstance(backend, str):
                parse_address(backend)
        self.intervenes = interventions and not (self.scene and self.scene.route is None)
        fixed: Mapping[str, Any] = getattr(self.settings, kind.WORLD, {})
        if self.scene and (world is not None or set(fixed) - set(kind.IN_ANY_SCENE)):
            allowed = ", ".join(f"{kind.WORLD}.{key}" for key in kind.IN_ANY_SCENE) or "none"
            raise ValueError(
                f"a scene is one fixed world: of `world` and `{kind.WORLD}`, only {allowed} applies"
            )

    def choose_world(self, seed: int | None, rng: Generator) -> int:
        if self.world is not None:
            return self.world
        return int(rng.integers(FIRST_TRAINING_SEED, 2**31)) if seed is None else seed


class TaskEnv(Env[Any, np.ndarray], ABC, Generic[Settings, Running]):
    """`reset(seed=n)` opens world n. `reset()` starts again in the world that is open."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}
    settings_kind: ClassVar[Any]
    _spec: EnvSpec | None = None

    def __init__(self, render_mode: str | None = None, **arguments: Any) -> None:
        self.setup: Setup[Settings] = Setup(self.settings_kind, render_mode, **arguments)
        self.render_mode, self.settings = render_mode, self.setup.settings
        self.metadata = self.metadata | {"render_fps": self.settings.control_hz}
        self.observation_space, self.action_space = self._spaces()
        self._task: Running | None = None

    @abstractmethod
    def _spaces(self) -> tuple[spaces.Space[Any], spaces.Space[Any]]:
        """Of observations, and of actions."""

    @abstractmethod
    def _open(self, world: int) -> Running: ...

    @abstractmethod
    def _start(self, is_first: bool) -> tuple[Any, dict[str, Any]]: ...

    @property
    def spec(self) -> EnvSpec | None:
        return self._spec

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        self._spec = spec and replace(spec, nondeterministic=self.setup.backend != "embedded")

    @property
    def task(self) -> Running:
        if self._task is None:
            raise RuntimeError("call reset() first")
        return self._task

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        is_first = seed is not None or self._task is None
        if is_first:
            self.close()
            self._task = self._open(self.setup.choose_world(seed, self.np_random))
        return self._start(is_first)

    def render(self) -> Any:
        """The camera's view now, with no latency."""
        return (
            self.task.backend.capture(0, self.settings.camera).image if self.render_mode else None
        )

    def close(self) -> None:
        if self._task:
            self._task.backend.close()
        self._task = None
