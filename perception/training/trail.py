"""Train trail networks on a folder of labelled views."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import msgspec
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from perception.images import read_image, resized
from perception.networks import trail as networks
from perception.trail.data import TrailSet
from perception.trail.designs import Design
from perception.trail.estimates import BIN_CENTRES, strongest_peaks
from perception.trail.features import FEATURES
from perception.training.augment import as_batch, recoloured, spread_over
from perception.training.export import export_onnx
from perception.training.job import Job, fingerprint
from perception.training.recipe import Profile

VALIDATION_IMAGES = 1500
OFF_CENTRE_M = 0.3  # where TrailNet's offset classes meet
LINE_BLUR = 0.025  # of a target across the image, so that neighbouring bins share it


def warped(rng: np.random.Generator, image: np.ndarray) -> np.ndarray:
    """A mild affine warp, which keeps the middle column still."""
    size = image.shape[1::-1]
    middle = ((size[0] - 1) / 2, (size[1] - 1) / 2)
    warp = cv2.getRotationMatrix2D(middle, rng.normal(0, 2), rng.uniform(0.97, 1.08))
    warp[1, 2] += rng.normal(0, 0.025) * size[1]
    is_soft = rng.uniform() < 0.4  # lenses differ
    sampling = cv2.INTER_LINEAR if is_soft else cv2.INTER_NEAREST
    return cv2.warpAffine(image, warp, size, None, sampling, cv2.BORDER_REFLECT)


@dataclass(frozen=True)
class TrailTask:
    """Targets are rows of the turn, then the truth. Warps would move the line off its label."""

    training: TrailSet
    validation: TrailSet
    feature: str
    size: tuple[int, int]
    finds_line: bool

    def _tensor(self, images: list[np.ndarray]) -> Tensor:
        return as_batch([FEATURES[self.feature](image) for image in images])

    def batch(self, rng: np.random.Generator, size: int) -> tuple[Tensor, Tensor]:
        data = self.training
        chosen = rng.integers(len(data), size=size)
        plain = (resized(read_image(data.paths[index]), self.size) for index in chosen)
        images = [recoloured(rng, each if self.finds_line else warped(rng, each)) for each in plain]
        targets = np.column_stack([data.turns[chosen], data.truth[chosen]])
        images[::2] = [cv2.flip(image, 1) for image in images[::2]]
        targets[::2] = -targets[::2]  # a mirror swaps left and right
        targets[::2, 0] += 2
        return self._tensor(images), torch.from_numpy(targets).float()

    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        outputs = outputs.float()
        if self.finds_line:
            apart = outputs.new_tensor(BIN_CENTRES) - targets[:, 2:, None].clamp(-1, 1)
            wanted = (-((apart / LINE_BLUR) ** 2) / 2).softmax(-1)
            return functional.cross_entropy(outputs.flatten(0, 1), wanted.flatten(0, 1))
        loss = functional.cross_entropy(outputs[:, :3], targets[:, 0].long(), label_smoothing=0.05)
        if outputs.shape[1] == 6:
            offset = targets[:, 1]
            side = 1 + (offset < -OFF_CENTRE_M).long() - (offset > OFF_CENTRE_M).long()
            # An unknown offset reads as centred, so the head then learns not to steer.
            loss = loss + 0.5 * functional.cross_entropy(outputs[:, 3:], side, label_smoothing=0.05)
        return loss

    def validate(self, predict: Callable[[Tensor], Tensor]) -> dict[str, float]:
        data = self.validation
        chosen = spread_over(len(data), VALIDATION_IMAGES)
        outputs = np.concatenate([
            predict(self._tensor([resized(read_image(data.paths[i]), self.size) for i in some]))
            for some in np.array_split(chosen, -(-len(chosen) // 64))
        ])  # fmt: skip
        if self.finds_line:
            line, _ = strongest_peaks(torch.from_numpy(outputs).softmax(-1).numpy())
            return {
                "median_error": float(np.median(np.abs(line - data.truth[chosen, 1:].clip(-1, 1))))
            }
        return {"accuracy": float(np.mean(outputs[:, :3].argmax(axis=1) == data.turns[chosen]))}


def build(design: Design, profile: Profile, seed: int) -> nn.Module:
    torch.manual_seed(seed)
    network: nn.Module = getattr(networks, design.network)(
        design.width(profile), design.size(profile)
    )
    networks.initialise(network, "he" if design.network == "vgg16" else "xavier")
    return network


def joined(design: Design, columns: list[nn.Module]) -> nn.Module:
    """What is exported: a network for each input, and probabilities from them."""
    if design.finds_line:
        return nn.Sequential(*columns, nn.Softmax(-1))
    return networks.Probabilities(columns)


def train(
    design: Design, job: Job, data: TrailSet, out: Path, about: dict[str, Any]
) -> dict[str, Any]:
    """Train, or finish training, and write `out`. Returns the metadata that it holds."""
    training = data.split("train")
    validation = data.split("validation")
    if job.init:
        raise ValueError("the trail networks train from scratch, so they take no --init")
    if len(set(training.turns)) < 3 or not len(validation):
        raise ValueError(
            "training needs images from all three cameras, lc, sc and rc, and some to spare"
        )
    if design.finds_line and np.isnan(data.truth).any():
        raise ValueError(
            "this network learns the centre line, which only `skyloop dataset` records"
        )
    size = design.size(job.profile)
    recipe = design.recipe(job.profile, len(training), job.steps, job.seed)
    identity = fingerprint(data.paths), data.truth.tobytes()
    trained, logs = [], {}
    for feature in design.inputs:
        trained.append(build(design, job.profile, job.seed))
        task = TrailTask(training, validation, feature, size, design.finds_line)
        logs[feature] = job.fit(
            f"{design.network} on {feature}", trained[-1], task, recipe, identity
        )
    about = about | {
        "output": "line" if design.finds_line else "turns",
        "network": design.network,
        "recipe": msgspec.to_builtins(recipe),
        "training_images": len(training),
        "log": logs,
    }
    columns = [f"{feature}_alone" for feature in design.inputs if len(design.inputs) > 1]
    export_onnx(
        joined(design, trained), design.inputs, [about["output"], *columns], size, out, about
    )
    return about
