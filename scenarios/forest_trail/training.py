"""Train from the command line, and keep the ablations' models in the user's cache."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

from perception.trail.data import read_trail_set
from perception.trail.designs import COMPACT_STEPS, DESIGNS
from perception.trail.model import SHIPPED_MODELS
from perception.training.recipe import Profile
from scenarios.forest_trail.dataset import DATA_VERSION, IMAGES_PER_WORLD, WORLDS, render_dataset
from scenarios.harness.folders import cache_folder, read_json
from scenarios.harness.records import System
from scenarios.harness.systems import file_digest
from scenarios.harness.terminal import progress

FLOWN_ABLATIONS = ("dnn", "trailnet", "vgg16", "resnet18")  # Table 3
OFFLINE_ABLATIONS = ("edges", "equalised", "lab_edges", "early_fusion")


def _cache() -> Path:
    return cache_folder() / "forest_trail"


def train(
    name: str,
    data: Path | None,
    out: Path,
    profile: Profile,
    steps: int | None,
    seed: int,
    workers: int | None = None,
) -> dict[str, Any]:
    if name not in DESIGNS:
        raise ValueError(f"there is no network {name!r} to train; there are: {', '.join(DESIGNS)}")
    if not find_spec("torch"):
        raise ValueError('training needs the torch extra: in the checkout, pip install ".[torch]"')
    command = f"skyloop train forest_trail --model {name} --profile {profile} --seed {seed}"
    command += (f" --steps {steps}" if steps else "") + (" --data DIR" if data else "")
    if data is None:
        data = _cache() / f"data-v{DATA_VERSION}-{WORLDS}x{IMAGES_PER_WORLD}"
        render_dataset(data, workers=workers)
    images = read_trail_set(data)
    is_generated = (data / "dataset.json").exists()
    about = {
        "command": command,
        "data_version": read_json(data / "dataset.json").get("data_version")
        if is_generated
        else None,
        "licence": "MIT" if is_generated else "that of its training data",
    }
    from perception.training.trail import Trainer

    trainer = Trainer(DESIGNS[name], _cache() / "checkpoints", progress, profile, steps, seed)
    return trainer.train(images, out, about)


def ablation_path(name: str) -> Path:
    return _cache() / f"ablations-v{DATA_VERSION}-{COMPACT_STEPS}" / f"{name}.onnx"


def ablation_systems(workers: int | None) -> list[System]:
    """The shipped 2CDNN had the same images and steps, so it and its columns are rows too."""
    systems = [
        System("2cdnn", "model", "2cdnn", "", file_digest(SHIPPED_MODELS["2cdnn"]), "ablation")
    ]
    for name in FLOWN_ABLATIONS + OFFLINE_ABLATIONS:
        path = ablation_path(name)
        if not path.exists():
            train(name, None, path, "compact", None, 0, workers)
        role: Any = "ablation" if name in FLOWN_ABLATIONS else "offline"
        systems.append(System(name, "model", name, "", file_digest(path), role))
    return systems
