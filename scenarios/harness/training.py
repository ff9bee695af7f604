"""Render data sets, train from the command line, and keep the ablations' models in the cache."""

from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from envs.settings import FIRST_TRAINING_SEED
from perception.datasets import Source
from perception.onnx_model import FORMAT
from perception.training.job import Job
from perception.training.recipe import Profile
from scenarios.harness.folders import claim, read_json, whole_or_nothing
from scenarios.harness.records import System
from scenarios.harness.scenario import Scenario
from scenarios.harness.systems import file_digest
from scenarios.harness.terminal import progress
from scenarios.harness.workers import run_jobs

FINISHED = ".finished"


def _render_world(scenario: Scenario, folder: Path, images: int, seed: int) -> None:
    with whole_or_nothing(folder / str(seed)) as draft:
        scenario.render_world(seed, images, draft)


def _missing(folder: Path, worlds: int) -> list[int]:
    seeds = range(FIRST_TRAINING_SEED, FIRST_TRAINING_SEED + worlds)
    return [seed for seed in seeds if not (folder / str(seed)).exists()]


def render_dataset(
    scenario: Scenario, folder: Path, worlds: int | None, images: int | None, workers: int | None
) -> None:
    """Worlds that the folder already holds are kept."""
    worlds, images = worlds or scenario.data_size[0], images or scenario.data_size[1]
    identity = {"format": 1, "scenario": scenario.name, "data_version": scenario.data_version}
    with claim(folder, "dataset.json", identity | {"images_per_world": images}):
        work = partial(_render_world, scenario, folder, images)
        missing = _missing(folder, worlds)
        run_jobs(work, missing, workers, "Rendering worlds", len(missing))
        scenario.finish_dataset(folder)
        (folder / FINISHED).touch()


def job_for(
    scenario: Scenario,
    profile: Profile = "compact",
    steps: int | None = None,
    seed: int = 0,
    init: str | None = None,
) -> Job:
    start = None if init is None else scenario.model_path(init)
    return Job(scenario.cache / "checkpoints", progress, profile, steps, seed, start)


def train(
    scenario: Scenario,
    name: str,
    job: Job,
    data: Source | None,
    out: Path,
    workers: int | None = None,
) -> dict[str, Any]:
    """Returns the metadata of the ONNX file that it writes."""
    if not find_spec("torch"):
        raise ValueError('training needs the torch extra: in the checkout, pip install ".[torch]"')
    command = (
        f"skyloop train {scenario.name} --model {name} --profile {job.profile} --seed {job.seed}"
    )
    command += f" --steps {job.steps}" * bool(job.steps) + " --data DIR" * bool(data)
    command += " --init MODEL" * bool(job.init)
    if data is None:
        worlds, images = scenario.data_size
        data = Source(scenario.cache / f"data-v{scenario.data_version}-{worlds}x{images}")
        if not (
            data.folder / FINISHED
        ).exists():  # a whole set needs no lock, so trainings can share it
            render_dataset(scenario, data.folder, None, None, workers)
    marker = data.folder / "dataset.json"
    about = {
        "format": FORMAT,
        "command": command,
        "profile": job.profile,
        "data_version": read_json(marker).get("data_version") if marker.exists() else None,
        "licence": "MIT" if marker.exists() else "that of its training data",
    }
    return scenario.train(name, job, data, out, about)


def ablation_systems(scenario: Scenario, workers: int | None) -> list[System]:
    """The models of the paper's tables, trained now where the cache lacks them."""
    systems = []
    for name, role in scenario.ablations.items():
        path = scenario.model_path(name)
        if not path.exists():
            design, _, seed = name.partition("@")
            job = job_for(scenario, steps=scenario.ablation_steps, seed=int(seed or 0))
            train(scenario, design, job, None, path, workers)
        systems.append(System(name, "model", name, "", file_digest(path), role))
    return systems
