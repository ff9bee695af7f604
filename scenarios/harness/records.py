"""What a run stores. Metrics and reports are made from these alone."""

import csv
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from scenarios.harness.folders import read_json

FORMAT = 1
Role = Literal["main", "ablation", "offline"]  # an offline system is scored, not flown


class System(Struct, frozen=True):
    """Something under test."""

    name: str
    kind: Literal["model", "agent"]
    source: str  # a built-in name, FILE.onnx or FILE.py:OBJECT
    key: str = ""  # its name in file names
    sha256: str = ""  # of its file
    role: Role = "main"

    @property
    def is_users(self) -> bool:
        return "." in self.source

    @property
    def model_id(self) -> tuple[str, str]:
        """Equal for systems that give the same answers. A user's file may hold several objects."""
        return self.sha256, self.source * self.is_users


class Config(Struct, frozen=True):
    """Everything that decides a run's results. Two runs with equal configs are the same run."""

    scenario: str
    environment: str
    seeds: list[int]
    systems: list[System]  # the first is the system under test
    settings: dict[str, Any]
    backend: Literal["embedded", "airsim"]
    scene: str | None  # a digest of what the scene file says
    video: bool
    code: str  # a digest of Skyloop's source

    @property
    def measures_latency(self) -> bool:
        return bool(self.settings["latency"] == "measured")

    def with_latency(self, seconds: float) -> "Config":
        """Where it is to be measured."""
        settings = self.settings | {"latency": seconds}
        return replace(self, settings=settings) if self.measures_latency else self


class Outcome(Struct, frozen=True, omit_defaults=True):
    system: str  # its key
    seed: int
    ended: str  # the environment's last event, or "agent_error"
    time_s: float
    error: str | None = None
    latency_s: float | None = None  # where it was measured


def keyed(systems: Iterable[System]) -> list[System]:
    """Give each system a name and a key of its own, safe in any file system."""
    result: list[System] = []
    for system in systems:
        stem = re.sub(r"[^a-z0-9]+", "_", system.name.lower()).strip("_")[:40] or "model"
        name, key, count = system.name, stem, 1
        while key in (other.key for other in result):
            count += 1
            name = f"{system.name} ({count})"
            key = f"{stem}_{count}"
        result.append(System(name, system.kind, system.source, key, system.sha256, system.role))
    return result


def episode_folder(run: Path, system: System, seed: int) -> Path:
    return run / "episodes" / f"{system.key}-{seed}"


def world_folder(run: Path, seed: int) -> Path:
    return run / "worlds" / str(seed)


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows([header, *rows])


def read_csv(path: Path, text_columns: Sequence[str] = ()) -> dict[str, np.ndarray]:
    with path.open(newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    return {
        name: np.array([row[index] for row in rows], str if name in text_columns else float)
        for index, name in enumerate(header)
    }


def write_tum(
    path: Path, times: np.ndarray, positions: np.ndarray, orientations: np.ndarray
) -> None:
    rows = np.column_stack([times, positions, orientations])
    np.savetxt(path, rows, fmt=["%.4f"] + ["%.3f"] * 3 + ["%.4f"] * 4)


@dataclass(frozen=True)
class Episode:
    """A stored episode. Steps are read when asked for, and not kept."""

    folder: Path

    @cached_property
    def outcome(self) -> Outcome:
        outcome: Outcome = read_json(self.folder / "outcome.json", Outcome)
        return outcome

    def steps(self) -> dict[str, np.ndarray]:
        return read_csv(self.folder / "steps.csv", ["event"])

    def log(self, name: str) -> np.ndarray:
        """Rows that start with their time."""
        return np.column_stack(list(read_csv(self.folder / f"{name}.csv").values()))

    def positions(self) -> np.ndarray:
        return np.loadtxt(self.folder / "trajectory.tum", ndmin=2)[:, 1:4]


@dataclass(frozen=True)
class Run:
    folder: Path
    config: Config
    # Where things are today is no part of what the run is, so it can resume from elsewhere.
    address: str = "embedded"
    scene_file: Path | None = None

    @property
    def is_seeded(self) -> bool:
        """Whether each seed is a world of its own, and no scene stands in for them all."""
        return self.config.backend == "embedded" and not self.config.scene

    def systems(self, *roles: str) -> list[System]:
        return [system for system in self.config.systems if system.role in roles]

    def episode(self, system: System, seed: int) -> Episode:
        return Episode(episode_folder(self.folder, system, seed))

    def episodes(self, system: System) -> list[Episode]:
        return [self.episode(system, seed) for seed in self.config.seeds]

    def world(self, seed: int) -> Path:
        return world_folder(self.folder, seed)
