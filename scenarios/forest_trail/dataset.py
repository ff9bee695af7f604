"""Render a training set."""

from functools import partial
from pathlib import Path

from envs.forest_settings import TrailSettings
from envs.settings import FIRST_TRAINING_SEED
from envs.sim.embedded import EmbeddedBackend
from envs.worlds.forest import build_forest
from perception.trail.data import write_group
from scenarios.forest_trail.views import walk
from scenarios.harness.folders import claim, whole_or_nothing
from scenarios.harness.workers import run_jobs

DATA_VERSION = 1  # raised when the forest's look or the walk changes
WORLDS, IMAGES_PER_WORLD = 480, 150


def _render_world(folder: Path, images: int, seed: int) -> None:
    # Seven is coprime to the cycles of stands and weathers, so every mix occurs in both suites.
    settings = TrailSettings(suite="hard" if seed % 7 < 3 else "standard")
    forest = build_forest(seed, settings.conditions(seed))
    views = walk(EmbeddedBackend(forest.world), forest.route, settings, seed, images, varied=True)
    with whole_or_nothing(folder / str(seed)) as draft:
        write_group(draft, views)


def render_dataset(
    folder: Path, worlds: int = WORLDS, images: int = IMAGES_PER_WORLD, workers: int | None = None
) -> None:
    """Worlds that the folder already holds are kept."""
    identity = {"format": 1, "scenario": "forest_trail", "data_version": DATA_VERSION}
    with claim(folder, "dataset.json", identity | {"images_per_world": images}):
        seeds = range(FIRST_TRAINING_SEED, FIRST_TRAINING_SEED + worlds)
        missing = [seed for seed in seeds if not (folder / str(seed)).exists()]
        run_jobs(partial(_render_world, folder, images), missing, workers, "Rendering worlds")
