"""A run's records, scored."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from scenarios.harness.folders import read_json
from scenarios.harness.records import Run, System
from scenarios.harness.statistics import Metric, bootstrap
from scenarios.harness.tables import Cell, Table

PerWorld = dict[str, list[float | None]]  # by metric; None where a world does not give it


class Scores(ABC):
    def __init__(self, run: Run) -> None:
        self.run, self.seeds = run, run.config.seeds
        self.tested = run.config.systems[0]
        self._whole: dict[str, dict[str, Metric]] = {}

    @abstractmethod
    def measure(self, system: System, worlds: Sequence[int]) -> dict[str, Metric]:
        """Over some worlds, by their places among the seeds. Only what can be measured."""

    def metrics(self, system: System) -> dict[str, Metric]:
        if system.key not in self._whole:
            self._whole[system.key] = self.measure(system, range(len(self.seeds)))
        return self._whole[system.key]

    def per_world(self, system: System) -> PerWorld:
        each = [self.measure(system, [world]) for world in range(len(self.seeds))]
        return {
            name: [found[name].value if name in found else None for found in each]
            for name in self.metrics(system)
        }

    def in_worlds(self, name: str, kind: Any = dict) -> list[Any]:
        """A JSON file that the survey wrote for each world."""
        return [read_json(self.run.world(seed) / name, kind) for seed in self.seeds]

    @cached_property
    def about(self) -> dict[str, Any]:
        """Each model's metadata, by its key."""
        return read_json(self.run.world(self.seeds[0]) / "models.json")

    @cached_property
    def _timings(self) -> list[Any]:
        return self.in_worlds("timing.json")

    def built_in(self, source: str) -> System | None:
        return next((each for each in self.run.config.systems if each.source == source), None)

    def milliseconds(self, *keys: str) -> Metric | None:
        """Wall-clock time, so it goes into tables and never into the metrics."""
        times = [
            sum(map(each.get, keys)) for each in self._timings if keys and each.keys() >= set(keys)
        ]
        return bootstrap(times, "ms", "lower", np.median) if times else None

    def table(self, name: str, title: str, columns: Mapping[str, str], note: str = "") -> Table:
        """A row for each system, and a column for each of those metrics that any has."""
        measured = {each.name: self.metrics(each) for each in self.run.systems("main")}
        shown = [key for key in columns if any(key in each for each in measured.values())]
        shown = shown or list(next(iter(measured.values())))
        rows: list[list[Cell]] = [[row, *map(each.get, shown)] for row, each in measured.items()]
        return Table(name, title, ["System", *(columns.get(key, key) for key in shown)], rows, note)

    def hints(self) -> list[str]:
        path = self.run.folder / "probe.json"
        return read_json(path, list[str]) if path.exists() else []

    def errors(self) -> list[str]:
        found, offline = [], self.in_worlds("errors.json")
        for system in self.run.config.systems:
            seeds = self.seeds if system.role != "offline" else []
            episodes = (self.run.episode(system, seed) for seed in seeds)
            if failed := [episode for episode in episodes if episode.outcome.error]:
                where = (failed[0].folder / "traceback.txt").relative_to(self.run.folder).as_posix()
                found.append(
                    f"{system.name} ended {len(failed)} of {len(seeds)} episodes with an error. "
                    f"The first: {failed[0].outcome.error} (see {where})"
                )
            elif messages := [errors[system.key] for errors in offline if system.key in errors]:
                found.append(
                    f"{system.name}, scored offline: {messages[0]} "
                    f"(see worlds/*/traceback-{system.key}.txt)"
                )
        return found
