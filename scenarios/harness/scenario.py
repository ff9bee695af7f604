"""What a scenario declares. The harness does the rest."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from gymnasium import Env
from msgspec import Struct

from agents import Agent, Model
from perception.training.recipe import Profile
from scenarios import SCENARIOS
from scenarios.harness.episode import Columns
from scenarios.harness.records import Config, Run, System
from scenarios.harness.tables import Table

if TYPE_CHECKING:
    from scenarios.harness.report import Report


class Scenario(ABC):
    name: ClassVar[str]
    environment: ClassVar[str]
    settings: ClassVar[type[Struct]]
    columns: ClassVar[Columns]
    default_seeds: ClassVar[str]
    scene_seeds: ClassVar[str]  # on AirSim, which is slow
    quick_seeds: ClassVar[str]
    quick_settings: ClassVar[dict[str, Any]]
    models: ClassVar[dict[str, Path]]  # those shipped, the paper's first

    @abstractmethod
    def load_model(self, source: str) -> Model:
        """From a shipped model's name or a user's file."""

    @abstractmethod
    def load_agent(self, system: System, config: Config) -> Agent: ...

    @abstractmethod
    def make_env(self, system: System, run: Run) -> Env[Any, Any]: ...

    @abstractmethod
    def warm_up(self, run: Run) -> None:
        """Compile every kernel that the run needs, so that workers find them in the cache."""

    @abstractmethod
    def survey(self, run: Run, seed: int, folder: Path) -> None:
        """Record what a report needs to know of one world, and score the models there offline."""

    @abstractmethod
    def ablations(self, workers: int | None) -> Sequence[System]:
        """The models of the paper's tables, trained now where the cache lacks them."""

    @abstractmethod
    def report(self, run: Run) -> "Report": ...

    @abstractmethod
    def predict(self, model: Model, image: np.ndarray) -> tuple[dict[str, Any], str]:
        """A model's answer, as data and in words."""

    @abstractmethod
    def dataset(
        self, out: Path, worlds: int | None, images: int | None, workers: int | None
    ) -> None: ...

    @abstractmethod
    def train(
        self,
        model: str,
        data: Path | None,
        out: Path,
        profile: Profile,
        steps: int | None,
        seed: int,
    ) -> dict[str, Any]:
        """Returns the metadata of the ONNX file that it writes."""

    @abstractmethod
    def evaluate_folder(
        self, model: Model, data: Path, split: str | None
    ) -> tuple[dict[str, Any], Table]: ...

    @abstractmethod
    def evaluate_worlds(
        self, model: Model, settings: Any, seeds: Sequence[int]
    ) -> tuple[dict[str, Any], Table]: ...


def find_scenario(name: str) -> Scenario:
    if name not in SCENARIOS:
        raise ValueError(f"there is no scenario {name!r}; there are: {', '.join(SCENARIOS)}")
    scenario: Scenario = import_module(f"scenarios.{name}.scenario").SCENARIO
    return scenario
