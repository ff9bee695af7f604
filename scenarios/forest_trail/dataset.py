"""Render training sets."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from agents.trail import Follower
from envs.forest_settings import TrailSettings
from envs.forest_trail import ForestTrailEnv
from envs.settings import FIRST_TRAINING_SEED
from envs.sim.embedded import EmbeddedBackend
from envs.worlds.forest import build_forest
from perception.trail.data import write_group
from perception.trail.model import OnnxTrailModel
from scenarios.forest_trail.views import flight, walk
from scenarios.harness.folders import claim, whole_or_nothing
from scenarios.harness.workers import run_jobs

DATA_VERSION = 1  # raised when the forest's look or the walk changes
WORLDS, IMAGES_PER_WORLD = 480, 150
FLOWN_SEEDS = range(FIRST_TRAINING_SEED + 500_000, FIRST_TRAINING_SEED + 500_250)


def _render_world(folder: Path, images: int, seed: int) -> None:
    # Seven is coprime to the cycles of stands and weathers, so every mix occurs in both suites.
    settings = TrailSettings(suite="hard" if seed % 7 < 3 else "standard")
    forest = build_forest(seed, settings.conditions(seed))
    views = walk(EmbeddedBackend(forest.world), forest.route, settings, seed, images, varied=True)
    with whole_or_nothing(folder / str(seed)) as draft:
        write_group(draft, views)


def _render_flight(folder: Path, pilot: Path, seed: int) -> None:
    suite, rate_hz = "hard" if seed % 7 < 4 else "standard", 5  # at 10 Hz, frames are near twins
    env = ForestTrailEnv(
        interventions=True, suite=suite, control_hz=rate_hz, forest={"length_m": 55}
    )
    with env, whole_or_nothing(folder / str(seed)) as draft:
        write_group(draft, flight(env, Follower(OnnxTrailModel(pilot), period_s=1 / rate_hz), seed))


def _fill(
    folder: Path,
    about: dict[str, object],
    render: Callable[[int], None],
    seeds: range,
    workers: int | None,
) -> None:
    """Worlds that the folder already holds are kept."""
    identity = {"format": 1, "scenario": "forest_trail", "data_version": DATA_VERSION}
    with claim(folder, "dataset.json", identity | about):
        missing = [seed for seed in seeds if not (folder / str(seed)).exists()]
        run_jobs(render, missing, workers, "Rendering worlds")


def render_dataset(
    folder: Path, worlds: int = WORLDS, images: int = IMAGES_PER_WORLD, workers: int | None = None
) -> None:
    seeds = range(FIRST_TRAINING_SEED, FIRST_TRAINING_SEED + worlds)
    _fill(
        folder, {"images_per_world": images}, partial(_render_world, folder, images), seeds, workers
    )


def render_flights(folder: Path, pilot: Path, workers: int | None = None) -> None:
    """The views that a model meets as it flies further training worlds."""
    _fill(
        folder, {"pilot": pilot.name}, partial(_render_flight, folder, pilot), FLOWN_SEEDS, workers
    )
