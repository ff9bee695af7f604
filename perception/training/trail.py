"""Train trail networks on a folder of labelled views."""

import hashlib
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import msgspec
import numpy as np
import torch
from msgspec.structs import replace
from torch import Tensor, nn
from torch.nn import functional

from perception.images import read_image, resized
from perception.networks import trail as networks
from perception.trail.data import TrailSet
from perception.trail.designs import Design
from perception.trail.features import FEATURES
from perception.training.export import export_onnx
from perception.training.loop import Log, fit
from perception.training.recipe import Profile, Recipe

VALIDATION_IMAGES = 1500
OFF_CENTRE_M = 0.3  # where TrailNet's offset classes meet
POSE_SCALE = (0.4, 0.2, 0.2)  # errors that matter equally: offset, heading and bearing

Progress = Callable[[str, int], AbstractContextManager[Callable[[int], None]]]


def warped(rng: np.random.Generator, image: np.ndarray) -> np.ndarray:
    """A mild affine warp, which keeps the middle column still."""
    size = image.shape[1::-1]
    middle = ((size[0] - 1) / 2, (size[1] - 1) / 2)
    warp = cv2.getRotationMatrix2D(middle, rng.normal(0, 2), rng.uniform(0.97, 1.08))
    warp[1, 2] += rng.normal(0, 0.025) * size[1]
    is_soft = rng.uniform() < 0.4  # lenses differ
    sampling = cv2.INTER_LINEAR if is_soft else cv2.INTER_NEAREST
    return cv2.warpAffine(image, warp, size, None, sampling, cv2.BORDER_REFLECT)


def recoloured(rng: np.random.Generator, image: np.ndarray) -> np.ndarray:
    """As another camera might show it."""
    saturation = rng.uniform(0.5, 1.35)
    colours = saturation * np.eye(3) + (1 - saturation) / 3
    colours *= np.exp(rng.normal(0, 0.05, (3, 1)) + rng.normal(0, 0.15))
    curve = 255 * np.linspace(0, 1, 256) ** np.exp(rng.normal(0, 0.18))
    return cv2.LUT(cv2.transform(image, colours), curve.astype(np.uint8))


@dataclass(frozen=True)
class TrailTask:
    """Targets are rows of the turn, then the pose."""

    training: TrailSet
    validation: TrailSet
    feature: str
    size: tuple[int, int]
    regresses: bool
    warps: bool = True

    def _tensor(self, images: list[np.ndarray]) -> Tensor:
        stacked = np.stack([FEATURES[self.feature](image) for image in images])
        return torch.from_numpy(stacked).permute(0, 3, 1, 2) / 255

    def batch(self, rng: np.random.Generator, size: int) -> tuple[Tensor, Tensor]:
        data = self.training
        chosen = rng.integers(len(data), size=size)
        plain = (resized(read_image(data.paths[index]), self.size) for index in chosen)
        images = [recoloured(rng, warped(rng, each) if self.warps else each) for each in plain]
        targets = np.column_stack([data.turns[chosen], data.poses[chosen]])
        images[::2] = [cv2.flip(image, 1) for image in images[::2]]
        targets[::2] = [2, 0, 0, 0] - targets[::2]  # a mirror swaps left and right
        return self._tensor(images), torch.from_numpy(targets).float()

    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        if self.regresses:
            errors = (outputs - targets[:, 1:]) / outputs.new_tensor(POSE_SCALE)
            return functional.smooth_l1_loss(errors, torch.zeros_like(errors), beta=0.25)
        loss = functional.cross_entropy(outputs[:, :3], targets[:, 0].long(), label_smoothing=0.05)
        if outputs.shape[1] == 6:
            offset = targets[:, 1]
            side = 1 + (offset < -OFF_CENTRE_M).long() - (offset > OFF_CENTRE_M).long()
            # An unknown offset reads as centred, so the head then learns not to steer.
            loss = loss + 0.5 * functional.cross_entropy(outputs[:, 3:], side, label_smoothing=0.05)
        return loss

    def validate(self, predict: Callable[[Tensor], Tensor]) -> dict[str, float]:
        data = self.validation
        chosen = np.unique(np.linspace(0, len(data) - 1, VALIDATION_IMAGES).astype(int))
        outputs = np.concatenate([
            predict(self._tensor([resized(read_image(data.paths[i]), self.size) for i in some]))
            for some in np.array_split(chosen, -(-len(chosen) // 64))
        ])  # fmt: skip
        if self.regresses:
            offset, heading, _ = np.abs(outputs - data.poses[chosen]).mean(axis=0).tolist()
            return {"offset_error_m": offset, "heading_error": heading}
        return {"accuracy": float(np.mean(outputs[:, :3].argmax(axis=1) == data.turns[chosen]))}


def build(design: Design, profile: Profile, seed: int) -> nn.Module:
    torch.manual_seed(seed)
    network: nn.Module = getattr(networks, design.network)(
        design.width(profile), design.size(profile)
    )
    networks.initialise(network, "he" if design.network == "vgg16" else "xavier")
    return network


def _checkpoint_name(
    network: str, feature: str, profile: Profile, recipe: Recipe, data: TrailSet
) -> str:
    files = [(str(path.absolute()), path.stat().st_size) for path in data.paths]
    digest = hashlib.sha256(msgspec.json.encode([profile, recipe, files]) + data.poses.tobytes())
    return f"{network}-{feature}-{digest.hexdigest()[:16]}.safetensors"


@dataclass(frozen=True)
class Trainer:
    design: Design
    checkpoints: Path
    progress: Progress
    profile: Profile = "compact"
    steps: int | None = None
    seed: int = 0

    def _fit(self, network: nn.Module, task: TrailTask, recipe: Recipe, data: TrailSet) -> Log:
        kind = self.design.network
        checkpoint = self.checkpoints / _checkpoint_name(
            kind, task.feature, self.profile, recipe, data
        )
        with self.progress(f"Training {kind} on {task.feature}", recipe.steps) as update:
            return fit(network, task, recipe, checkpoint, update)

    def _task(self, data: TrailSet, feature: str, warps: bool = True) -> TrailTask:
        training, validation = data.split("train"), data.split("validation")
        if len(set(training.turns)) < 3 or not len(validation):
            raise ValueError(
                "training needs images from all three cameras, lc, sc and rc, and some to spare"
            )
        if self.design.regresses and np.isnan(data.poses).any():
            raise ValueError("this network learns poses, which only `skyloop dataset` records")
        return TrailTask(
            training,
            validation,
            feature,
            self.design.size(self.profile),
            self.design.regresses,
            warps,
        )

    def _export(self, trained: list[nn.Module], out: Path, about: dict[str, Any]) -> None:
        inputs, size = self.design.inputs, self.design.size(self.profile)
        whole = trained[0] if self.design.regresses else networks.Probabilities(trained)
        columns = [f"{feature}_alone" for feature in inputs if len(inputs) > 1]
        export_onnx(whole, inputs, [about["output"], *columns], size, out, about)

    def train(
        self,
        data: TrailSet,
        out: Path,
        about: dict[str, Any],
        fly: Callable[[Path], TrailSet] | None = None,
    ) -> dict[str, Any]:
        """Train, or finish training, and write `out`. Returns the metadata that it holds.

        `fly` gives the views that a model meets when it steers. The network then goes on to learn
        from those: unwarped, because by then the camera is the one that it will fly with.
        """
        design, tasks = self.design, [self._task(data, feature) for feature in self.design.inputs]
        recipe = design.recipe(self.profile, len(tasks[0].training), self.steps, self.seed)
        trained, logs = [], {}
        for task in tasks:
            trained.append(build(design, self.profile, self.seed))
            logs[task.feature] = self._fit(trained[-1], task, recipe, data)
        about = about | {
            "format": 1,
            "output": "pose" if design.regresses else "turns",
            "network": design.network,
            "profile": self.profile,
            "recipe": msgspec.to_builtins(recipe),
            "training_images": len(tasks[0].training),
            "log": logs,
        }
        if fly:
            name = _checkpoint_name(design.network, "pilot", self.profile, recipe, data)
            self._export(trained, pilot := (self.checkpoints / name).with_suffix(".onnx"), about)
            flown = fly(pilot)
            gentler = replace(
                recipe, steps=-(-recipe.steps * 2 // 5), learning_rate=recipe.learning_rate / 2
            )
            logs["its own flights"] = self._fit(
                trained[0], self._task(flown, "rgb", False), gentler, flown
            )
        self._export(trained, out, about)
        return about
