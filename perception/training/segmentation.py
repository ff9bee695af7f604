"""Train segmentation networks on a folder of images and masks."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import msgspec
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from perception.class_map import IGNORE
from perception.images import resized
from perception.networks.segmentation import MEAN_STRIDE, C, Segmenter, start_from_vgg16
from perception.segmentation.classes import CLASSES
from perception.segmentation.data import MaskSet
from perception.segmentation.designs import SIMPLE_IMAGES, Design
from perception.segmentation.masks import as_mask
from perception.segmentation.scores import count_pixels, mean_iou, pixel_accuracy
from perception.training.augment import as_batch, recoloured, spread_over
from perception.training.export import export_onnx, load_exported
from perception.training.job import Job, fingerprint

VALIDATION_IMAGES, MEAN_IMAGES = 240, 300
SHIFT = 48 / 512  # of the width


@dataclass(frozen=True)
class MaskTask:
    """Targets are masks at half the input's size."""

    training: MaskSet
    validation: MaskSet
    size: tuple[int, int]
    as_published: bool  # with upside-down images, and cross-entropy alone

    def _example(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        image, mask = self.training.read(int(rng.integers(len(self.training))))
        height, width = mask.shape
        zoom = 1.0 if self.as_published or rng.uniform() < 0.6 else rng.uniform(1, 1.6)
        kept_x, kept_y = max(round(width / zoom), 1), max(round(height / zoom), 1)
        left, top = rng.integers([width - kept_x + 1, (height - kept_y) // 2 + 1])
        window = np.s_[top : top + kept_y, left : left + kept_x]
        half = (self.size[0] // 2, self.size[1] // 2)
        image = recoloured(rng, resized(image[window], self.size))
        mask = cv2.resize(mask[window], half, interpolation=cv2.INTER_NEAREST_EXACT)
        shift = int(rng.uniform(0, SHIFT) * half[0]) * (zoom == 1)
        image, mask = (
            cv2.copyMakeBorder(each[:, by:], 0, 0, 0, by, cv2.BORDER_REFLECT)
            for each, by in ((image, 2 * shift), (mask, shift))
        )
        for axis in (1, 0) if self.as_published else (1,):
            if rng.uniform() < 0.5:
                image, mask = cv2.flip(image, axis), cv2.flip(mask, axis)
        return image, mask

    def batch(self, rng: np.random.Generator, size: int) -> tuple[Tensor, Tensor]:
        images, masks = zip(*(self._example(rng) for _ in range(size)), strict=True)
        return as_batch(list(images)), torch.from_numpy(np.stack(masks)).long()

    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        logits = functional.interpolate(
            outputs.float().contiguous(), targets.shape[1:], mode="bilinear"
        )
        counts = (targets != IGNORE).float()
        labels = targets.clamp(max=C - 1)
        logs = logits.log_softmax(1)
        right = logs.gather(1, labels[:, None])[:, 0]
        loss = -(right * counts).sum() / counts.sum().clamp(min=1)
        if self.as_published:
            return loss
        # A soft IoU gives poles and people the say that they have in the mean over classes.
        totals = labels.flatten().bincount(counts.flatten(), C)
        overlap = totals.new_zeros(C).index_add(
            0, labels.flatten(), (right.exp() * counts).flatten()
        )
        claimed = (logs.exp() * counts[:, None]).sum((0, 2, 3))
        slack = 2e-4 * targets.numel()
        return loss + (1 - (overlap + slack) / (claimed + totals - overlap + slack)).mean()

    def validate(self, predict: Callable[[Tensor], Tensor]) -> dict[str, float]:
        counts = np.zeros((C, C + 1), np.int64)
        for index in spread_over(len(self.validation), VALIDATION_IMAGES):
            image, mask = self.validation.read(index)
            logits = predict(as_batch([resized(image, self.size)])).numpy()
            counts += count_pixels(mask, as_mask(logits, (mask.shape[1], mask.shape[0])))
        return {"miou": float(mean_iou(counts)), "pixel_accuracy": float(pixel_accuracy(counts))}


def _mean_image(data: MaskSet, size: tuple[int, int]) -> Tensor:
    small = (size[0] // MEAN_STRIDE, size[1] // MEAN_STRIDE)
    images = [resized(data.read(index)[0], small) for index in spread_over(len(data), MEAN_IMAGES)]
    return as_batch(images).mean(0, keepdim=True)


def train(
    design: Design, job: Job, data: MaskSet, out: Path, about: dict[str, Any]
) -> dict[str, Any]:
    """Train, or finish training, and write `out`. Returns the metadata that it holds."""
    training, validation = data.split("train"), data.split("validation")
    if not (len(training) and len(validation)):
        raise ValueError("training needs some images to learn from, and some to spare")
    size, stages = design.size(job.profile), design.stages(job.profile, job.steps, job.seed)
    as_published = job.profile == "paper" and design.network != "pyramid"
    torch.manual_seed(job.seed)
    network = Segmenter(design, job.profile)
    if job.init:  # it has its context module already, and all of it goes on learning at once
        if design.context:
            network.add_context(design.context, job.profile)
        load_exported(network, job.init)
        stages = {"all": stages["all"]}
    else:
        network.mean.copy_(_mean_image(training, size))
        if as_published:
            start_from_vgg16(network)
    identity, logs = [fingerprint(data.images + data.masks), data.labels], {}
    for stage, recipe in stages.items():
        images = training
        if stage == "simple":  # a simple scene's mask compresses well
            sizes = [path.stat().st_size for path in training.masks]
            images = training.only(np.argsort(sizes, kind="stable")[:SIMPLE_IMAGES])
        if stage == "context" and design.context:
            torch.manual_seed(job.seed)
            network.freeze_body()
            network.add_context(design.context, job.profile)
        task = MaskTask(images, validation, size, as_published)
        logs[stage] = job.fit(f"{design.network}, stage {stage}", network, task, recipe, identity)
    about = about | {
        "output": "mask",
        "classes": CLASSES,
        "network": design.network,
        "recipe": msgspec.to_builtins(stages),
        "training_images": len(training),
        "log": logs,
    }
    export_onnx(network, ["rgb"], ["logits"], size, out, about)
    return about
