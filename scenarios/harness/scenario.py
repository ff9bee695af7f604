"""What a scenario declares. The harness does the rest."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple

import gymnasium
import msgspec
import numpy as np
from msgspec import Struct

from agents import Agent, Model
from agents.loading import load_object
from perception.datasets import Source, Split
from perception.training.job import Job
from scenarios import SCENARIOS
from scenarios.harness.episode import Columns
from scenarios.harness.folders import cache_folder
from scenarios.harness.records import Config, Role, Run, System
from scenarios.harness.tables import Table
from scenarios.harness.terminal import progress

if TYPE_CHECKING:
    from scenarios.harness.report import Report

Evaluation = tuple[dict[str, Any], Table]  # as data, and to show


class Prediction(NamedTuple):
    data: dict[str, Any]
    words: str
    picture: np.ndarray


class Scenario(ABC):
    name: ClassVar[str]
    environment: ClassVar[str]
    settings: ClassVar[type[Struct]]  # the environment's, with any of the scenario's own added
    environment_settings: ClassVar[type[Struct]]
    columns: ClassVar[Columns]
    default_seeds: ClassVar[str] = "0-7"
    scene_seeds: ClassVar[str] = "0-2"  # on AirSim, which is slow
    quick_seeds: ClassVar[str] = "0-1"
    quick_settings: ClassVar[dict[str, Any]]
    airsim_mode: ClassVar[Literal["Multirotor", "Car"]] = "Multirotor"
    sightless: ClassVar[Mapping[str, Agent]]  # built-in agents that nothing is rendered for

    models: ClassVar[Mapping[str, Path]]  # those shipped, the paper's first
    designs: ClassVar[Collection[str]]  # what can be trained
    ablations: ClassVar[Mapping[str, Role]]  # the paper's rows; NAME@0 is a design, with a seed
    ablation_steps: ClassVar[int]
    data_version: ClassVar[int]  # raised when the world's look or its views change
    data_size: ClassVar[tuple[int, int]]  # worlds, and images in each

    @property
    def cache(self) -> Path:
        return cache_folder() / self.name

    def model_path(self, source: str) -> Path:
        """Of a shipped model, an ablation or a user's file."""
        if source in self.models:
            return self.models[source]
        if source in self.ablations:
            budget = f"ablations-v{self.data_version}-{self.ablation_steps}"
            return self.cache / budget / f"{source}.onnx"
        return Path(source)

    def load_model(self, source: str) -> Model:
        path = self.model_path(source)
        return self.load_onnx(path) if path.suffix.lower() == ".onnx" else load_object(source)

    def load_models(self, config: Config) -> dict[str, Model]:
        return {s.key: self.load_model(s.source) for s in config.systems if s.kind == "model"}

    def load_agent(self, system: System, config: Config) -> Agent:
        if system.kind == "agent":
            return self.sightless.get(system.source) or load_object(system.source)
        return self.controller(self.load_model(system.source), system, self.settings_of(config))

    def settings_of(self, config: Config) -> Any:
        return msgspec.convert(config.settings, self.settings)

    def open_env(self, settings: Any, **arguments: Any) -> gymnasium.Env[Any, Any]:
        every = msgspec.to_builtins(settings)
        own = {name: every[name] for name in self.environment_settings.__struct_fields__}
        return gymnasium.make(self.environment, disable_env_checker=True, **own, **arguments)

    def make_env(self, run: Run, is_sighted: bool) -> gymnasium.Env[Any, Any]:
        return self.open_env(
            self.settings_of(run.config),
            render_mode="rgb_array",
            observation="camera" if is_sighted else "state",
            interventions=True,
            backend=run.address,
            scene=run.scene_file,
        )

    @contextmanager
    def open_world(self, run: Run, seed: int) -> Iterator[Any]:
        """The environment's running task, at its start."""
        with self.make_env(run, is_sighted=False) as env:
            env.reset(seed=seed)
            yield env.get_wrapper_attr("task")

    def tour(self, settings: Any, seeds: Sequence[int]) -> Iterator[tuple[int, Any]]:
        """Each seed, with the running task in its world."""
        env = self.open_env(settings, observation="state")
        with env, progress("Scoring worlds (the first run compiles)", len(seeds)) as update:
            for done, seed in enumerate(seeds):
                update(done)
                env.reset(seed=seed)
                yield seed, env.get_wrapper_attr("task")
            update(len(seeds))

    def draw(self, agent: Agent, model: Model, observation: Any, settings: Any) -> np.ndarray:
        """A frame of a replay. Each observation of the episode comes here in turn."""
        return self.predict(model, observation["image"]).picture

    def finish_dataset(self, folder: Path) -> None:  # noqa: B027 - most have nothing to add
        """Write whatever spans a data set's worlds."""

    def warm_up(self, run: Run) -> None:
        """Compile every kernel that the run needs, so that workers find them in the cache."""
        with self.make_env(run, is_sighted=True) as env:
            env.reset(seed=run.config.seeds[0])
            env.step(np.zeros(env.action_space.shape or ()))

    @abstractmethod
    def load_onnx(self, path: Path) -> Model: ...

    @abstractmethod
    def controller(self, model: Model, system: System, settings: Any) -> Agent:
        """The agent that acts on a model's answers."""

    @abstractmethod
    def survey(self, run: Run, seed: int, folder: Path) -> None:
        """Record what a report needs to know of one world, and score the models there offline."""

    @abstractmethod
    def report(self, run: Run) -> "Report": ...

    @abstractmethod
    def predict(self, model: Model, image: np.ndarray) -> Prediction: ...

    @abstractmethod
    def render_world(self, seed: int, images: int, folder: Path) -> None:
        """One world's share of a data set."""

    @abstractmethod
    def train(
        self, name: str, job: Job, data: Source, out: Path, about: dict[str, Any]
    ) -> dict[str, Any]:
        """Returns the metadata of the ONNX file that it writes."""

    @abstractmethod
    def evaluate_folder(self, model: Model, data: Source, split: Split | None) -> Evaluation: ...

    @abstractmethod
    def evaluate_worlds(self, model: Model, settings: Any, seeds: Sequence[int]) -> Evaluation: ...


def find_scenario(name: str) -> Scenario:
    if name not in SCENARIOS:
        raise ValueError(f"there is no scenario {name!r}; there are: {', '.join(SCENARIOS)}")
    scenario: Scenario = import_module(f"scenarios.{name}.scenario").SCENARIO
    return scenario
