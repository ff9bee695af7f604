"""What a scenario declares. The harness does the rest."""

import runpy
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple

import gymnasium
import msgspec
import numpy as np
from msgspec import Struct

from agents import Agent, Model
from agents.loading import load_object
from envs.sim.threads import thread_count
from perception.datasets import Source, Split
from perception.network import Network
from perception.onnx_model import open_onnx
from perception.training.job import Job
from scenarios import SCENARIOS
from scenarios.harness.claims import Published
from scenarios.harness.episode import Columns
from scenarios.harness.folders import cache_folder
from scenarios.harness.offline import Examiner
from scenarios.harness.records import Config, Role, Run, System
from scenarios.harness.scores import Scores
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
    settings: ClassVar[Any]  # the environment's and its own, through `with_model_settings`
    environment_settings: ClassVar[type[Struct]]
    columns: ClassVar[Columns]
    headline: ClassVar[Mapping[str, str]]  # the labels of the metrics to show first
    published: ClassVar[Sequence[Published]] = ()  # for the page of `skyloop run all`
    success: ClassVar[str] = "success_rate"  # the metric by which it is said to fail
    default_seeds: ClassVar[str] = "0-7"
    scene_seeds: ClassVar[str] = "0-2"  # on AirSim, which is slow
    quick_seeds: ClassVar[str] = "0-1"
    quick_settings: ClassVar[dict[str, Any]] = {}
    airsim_mode: ClassVar[Literal["Multirotor", "Car"]] = "Multirotor"
    # Built-in agents that nothing is rendered for. Each is made from the settings.
    sightless: ClassVar[Mapping[str, Callable[[Any], Agent]]] = {}

    models: ClassVar[Mapping[str, Path]] = {}  # those shipped, the paper's first
    designs: ClassVar[Collection[str]] = ()  # what can be trained
    ablations: ClassVar[Mapping[str, Role]] = {}  # the paper's rows; NAME@0 has seed 0
    ablation_steps: ClassVar[int]
    data_version: ClassVar[int] = 1  # raised when the world's look or its views change
    data_size: ClassVar[tuple[int, int]] = 100, 40  # worlds, and images in each

    source = ""  # its name, or its file

    def __reduce__(self) -> tuple[Any, ...]:
        return find_scenario, (self.source or self.name,)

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

    def load_model(self, source: str, settings: Any) -> Model:
        path = self.model_path(source)
        if path.suffix.lower() == ".onnx":
            return self.adapt(open_onnx(path, settings.model, settings.timeout))
        hosted = load_object(source, settings.timeout, thread_count())
        if not hosted.is_network:
            return hosted
        return self.adapt(Network(lambda feeds: hosted(feeds["rgb"]), settings.model))

    def load_models(self, config: Config) -> dict[str, Model]:
        settings = self.settings_of(config)
        models = (s for s in config.systems if s.kind == "model")
        return {system.key: self.load_model(system.source, settings) for system in models}

    def load_agent(self, system: System, config: Config) -> Agent:
        settings = self.settings_of(config)
        if system.kind == "model":
            return self.controller(self.load_model(system.source, settings), system, settings)
        if system.source in self.sightless:
            return self.sightless[system.source](settings)
        return load_object(system.source, settings.timeout, thread_count())

    def settings_of(self, config: Config) -> Any:
        return msgspec.convert(config.with_latency(0.0).settings, self.settings)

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

    def draw(self, agent: Agent, observation: Any, settings: Any) -> np.ndarray:
        """A frame of a replay, once the agent has acted on `observation`."""
        return observation["image"]

    def finish_dataset(self, folder: Path) -> None:  # noqa: B027 - most have nothing to add
        """Write whatever spans a data set's worlds."""

    def warm_up(self, run: Run) -> None:
        """Compile every kernel that the run needs, so that workers find them in the cache."""
        with self.make_env(run, is_sighted=True) as env:
            env.reset(seed=run.config.seeds[0])
            env.step(np.zeros(env.action_space.shape or ()))

    def survey(self, run: Run, seed: int, folder: Path) -> None:
        """Record what a report needs to know of one world, and score the models there offline."""
        Examiner({}, self.interpret).write(folder, with_metadata=True)

    def adapt(self, network: Network) -> Model:
        """The model that reads a network's raw outputs."""
        return lambda image: network(image)[0]

    def interpret(self, output: Any, image: np.ndarray) -> Any:
        """A model's output, checked and in one form."""
        return output

    def samples(self, task: Any, settings: Any, seed: int) -> Iterator[tuple[np.ndarray, Any]]:
        """The images of a world that are scored offline, each with its truth."""
        return iter(())

    @abstractmethod
    def controller(self, model: Model, system: System, settings: Any) -> Agent:
        """The agent that acts on a model's answers."""

    @abstractmethod
    def scores(self, run: Run) -> Scores: ...

    def report(self, run: Run) -> "Report":
        from scenarios.harness.assembly import plain_report  # workers need no Matplotlib

        return plain_report(self.scores(run), self.name, self.headline, self.success)

    # A scenario may leave out the rest, and then has no such command.

    def _lacks(self, what: str) -> ValueError:
        return ValueError(f"the scenario {self.name} does not {what}")

    def mark(self, answers: Sequence[Any], truths: Sequence[Any]) -> float:
        """One score, from 0 to 1, for interpreted answers to `samples`."""
        raise self._lacks("score images")

    def predict(self, model: Model, image: np.ndarray) -> Prediction:
        raise self._lacks("predict on photos")

    def render_world(self, seed: int, images: int, folder: Path) -> None:
        """One world's share of a data set."""
        raise self._lacks("write data sets")

    def train(
        self, name: str, job: Job, data: Source, out: Path, about: dict[str, Any]
    ) -> dict[str, Any]:
        """Returns the metadata of the ONNX file that it writes."""
        raise self._lacks("train models")

    def evaluate_folder(self, model: Model, data: Source, split: Split | None) -> Evaluation:
        raise self._lacks("read data sets")

    def evaluate_worlds(self, model: Model, settings: Any, seeds: Sequence[int]) -> Evaluation:
        raise self._lacks("score images")


@cache
def find_scenario(source: str) -> Scenario:
    """By its name, or from a Python file that defines `SCENARIO`."""
    if source in SCENARIOS:
        found = import_module(f"scenarios.{source}.scenario").SCENARIO
    elif source.lower().endswith(".py"):
        found = runpy.run_path(source).get("SCENARIO")
    else:
        raise ValueError(f"there is no scenario {source!r}; there are: {', '.join(SCENARIOS)}")
    if not isinstance(found, Scenario):
        raise ValueError(f"{source} must set SCENARIO to an instance of Scenario")
    found.source = source
    return found
