"""Writing a data set beside rendering alone, and training beside the network alone."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from time import perf_counter
from typing import Any
from unittest.mock import patch

import msgspec
import numpy as np

from benchmarks.timing import Result, once
from envs.settings import FIRST_TRAINING_SEED
from envs.sim.embedded import EmbeddedBackend
from perception.datasets import Source
from perception.training.job import Job
from perception.training.loop import fit
from perception.training.recipe import Recipe
from scenarios import SCENARIOS
from scenarios.harness.scenario import Scenario, find_scenario
from scenarios.harness.terminal import progress
from scenarios.harness.workers import budget_threads

WORLDS, STEPS, WARMING, TARGET = 2, 20, 4, 0.7


def _writing(scenario: Scenario, folder: Path) -> Result:
    """On one core, as each worker does it. Building the worlds counts for neither."""
    capture, rendering_s, writing_s = EmbeddedBackend.capture, [], 0.0
    images = scenario.data_size[1]

    def timed(*arguments: Any, **named: Any) -> Any:
        started, frame = perf_counter(), capture(*arguments, **named)
        rendering_s.append(perf_counter() - started)
        return frame

    for seed in range(FIRST_TRAINING_SEED, FIRST_TRAINING_SEED + WORLDS):
        with TemporaryDirectory() as scratch:
            scenario.render_world(seed, 3, Path(scratch))
        (folder / str(seed)).mkdir()
        with patch.object(EmbeddedBackend, "capture", timed):
            writing_s += once(partial(scenario.render_world, seed, images, folder / str(seed)))
    scenario.finish_dataset(folder)
    ours, alone = (WORLDS * images / each for each in (writing_s, sum(rendering_s)))
    return Result(f"Data set, {scenario.name}", "images/s", ours, "rendering alone", alone, TARGET)


class Repeating:
    """A task whose batch is ready."""

    def __init__(self, task: Any, size: int) -> None:
        self.ready = task.batch(np.random.default_rng(0), size)
        self.loss, self.validate = task.loss, task.validate

    def batch(self, rng: np.random.Generator, size: int) -> Any:
        return self.ready


@dataclass(frozen=True)
class TimingJob(Job):
    """Times the first stage of a training, and then ends it."""

    rates: list[float] = field(default_factory=list)

    def fit(self, title: str, network: Any, task: Any, recipe: Recipe, data: Any) -> Any:
        brief = msgspec.structs.replace(recipe, steps=STEPS, validations=0)
        for each in (task, Repeating(task, recipe.batch)):
            ends: list[float] = []
            checkpoint = Path(mkdtemp(dir=self.checkpoints), "checkpoint")
            fit(network, each, brief, checkpoint, lambda _, ends=ends: ends.append(perf_counter()))  # type: ignore[misc]
            self.rates.append(recipe.batch / float(np.median(np.diff(ends[WARMING:]))))
        raise StopIteration


def measure() -> Iterator[Result]:
    budget_threads(1)
    for scenario in map(find_scenario, SCENARIOS):
        with TemporaryDirectory() as data, TemporaryDirectory() as scratch:
            yield _writing(scenario, Path(data))
            job, name = TimingJob(Path(scratch), progress), next(iter(scenario.models))
            with suppress(StopIteration):
                scenario.train(name, job, Source(Path(data)), Path(scratch, "unused"), {})
        ours, alone = job.rates
        yield Result(f"Training, {scenario.name}", "images/s", ours, "network alone", alone, TARGET)
