"""Simulated seconds for each second of waiting, through the interfaces that users call."""

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import gymnasium
import numpy as np

import envs  # noqa: F401 - registers the IDs
from benchmarks.timing import Result, seconds
from scenarios import SCENARIOS

FOREST = "Skyloop/ForestTrail-v0"
STEPS = 200
UNIT = "simulated s/s"


def _scenario(name: str, *arguments: str) -> float:
    """The whole command: start-up, worlds, offline scoring and the report are all charged."""
    with TemporaryDirectory() as folder:
        started = time.perf_counter()
        command = [sys.executable, "-m", f"scenarios.{name}", "--out", folder, *arguments]
        subprocess.run(command, check=True, capture_output=True)
        wall_s = time.perf_counter() - started
        return float(
            json.loads(Path(folder, "run.json").read_bytes())["timing"]["simulated_s"] / wall_s
        )


def _state_only(count: int) -> float:
    batch = gymnasium.make_vec(FOREST, count, observation="state", world=0)
    batch.reset(seed=0)
    actions = np.tile([0.2, 0.0, 0.0], (count, 1))
    return count * STEPS / 10 / seconds(lambda: [batch.step(actions)[1] for _ in range(STEPS)])


def measure() -> Iterator[Result]:
    for name in SCENARIOS:
        yield Result(
            f"{name}, the paper's agent", UNIT, _scenario(name, "--agent", "paper"), "real time", 1
        )
    for count in (1, 1024):
        yield Result(
            f"State-only environment, batch of {count:,}", UNIT, _state_only(count), "real time", 1
        )
