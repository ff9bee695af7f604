"""Train detectors on crops from a folder of images and boxes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import msgspec
import numpy as np
import torch
from scipy.cluster.vq import kmeans2
from torch import Tensor

from perception.detection.boxes import Labels, areas, clipped
from perception.detection.data import BoxSet
from perception.detection.designs import Course, Design
from perception.detection.model import PADDING, SIDE_STEP, framed, from_rows
from perception.detection.scores import Ranking
from perception.networks import anchors, gabor
from perception.networks.detectors import Dense, RetinaNet, Ssd, Yolo
from perception.networks.rcnn import FasterRcnn
from perception.onnx_model import open_onnx
from perception.training.augment import as_batch, recoloured, spread_over
from perception.training.export import export_onnx, load_exported
from perception.training.job import Job, fingerprint

HEADS = {"retina": RetinaNet, "ssd": Ssd, "yolo": Yolo, "rcnn": FasterRcnn}
VALIDATION_IMAGES, PRIOR_IMAGES = 100, 400
SURE = 0.5  # the score at which precision and recall are logged
CROPS_AN_IMAGE = 2  # decoding an image costs as much as learning from a crop
ON_A_TARGET = 0.8  # of crops; the rest fall anywhere
LEAST_KEPT = 0.3  # of a box that a crop cuts, for it to count


@dataclass(frozen=True)
class BoxTask:
    """Targets are (images, truths, 5): edges and a class, padded."""

    network: Dense
    training: BoxSet
    validation: BoxSet
    course: Course
    side: int

    def _crop(
        self, rng: np.random.Generator, image: np.ndarray, truth: Labels
    ) -> tuple[np.ndarray, np.ndarray]:
        course, side, size = self.course, self.side, np.array(image.shape[1::-1])
        scale, wanted = rng.choice(course.scales), np.flatnonzero(~truth.is_ignored)
        centre = rng.uniform(0, size)
        if len(wanted) and rng.uniform() < ON_A_TARGET:  # any class as often as any other
            kind = wanted[truth.labels[wanted] == rng.choice(np.unique(truth.labels[wanted]))]
            centre = (
                truth.xyxy[rng.choice(kind)].reshape(2, 2).mean(axis=0)
                + rng.uniform(-0.4, 0.4, 2) * side / scale
            )
        margin = np.minimum(0.45 * side / scale, size / 2)
        turn = cv2.getRotationMatrix2D(
            (0, 0), rng.uniform(-1, 1) * course.turn_deg * (rng.uniform() < 0.5), scale
        )[:, :2]
        turn = turn * rng.choice([-1, 1], (2, 1)) ** [[1], [course.is_overhead]]
        turn = turn[::-1] if course.is_overhead and rng.uniform() < 0.5 else turn
        shift = np.rint(side / 2 - turn @ centre.clip(margin, size - margin))
        warp = np.column_stack([turn, shift + turn.sum(axis=1) / 2 - 0.5])  # of pixels' centres
        crop = cv2.warpAffine(image, warp, (side, side), borderValue=PADDING)
        # The corners of a turned box are empty, so its new size is that of the ellipse inside it.
        middles = (truth.xyxy[:, :2] + truth.xyxy[:, 2:]) / 2 @ turn.T + shift
        halves = np.sqrt(((truth.xyxy[:, 2:] - truth.xyxy[:, :2]) / 2) ** 2 @ turn.T**2)
        whole = np.hstack([middles - halves, middles + halves])
        boxes = clipped(whole, (side, side))
        is_ignored = truth.is_ignored | (areas(boxes) < LEAST_KEPT * areas(whole))
        rows = np.column_stack([boxes, np.where(is_ignored, anchors.IGNORED, truth.labels)])
        rows = rows[(boxes[:, 2:] - boxes[:, :2]).min(axis=1) >= 2]
        if course.grain:
            most = rng.integers(course.grain + 1)
            noise = rng.integers(-most, most + 1, crop.shape, np.int16)
            crop = cv2.add(crop, noise, dtype=cv2.CV_8U)
        return recoloured(rng, crop), rows[np.argsort(rows[:, 4] < 0, kind="stable")]

    def batch(self, rng: np.random.Generator, size: int) -> tuple[Tensor, Tensor]:
        pictures = map(
            self.training.read, rng.integers(len(self.training), size=-(-size // CROPS_AN_IMAGE))
        )
        crops = [self._crop(rng, *each) for each in pictures for _ in range(CROPS_AN_IMAGE)][:size]
        targets = np.full(
            (size, max(1, *(len(rows) for _, rows in crops)), 5), anchors.PADDING, np.float32
        )
        for padded, (_, rows) in zip(targets, crops, strict=True):
            padded[: len(rows)] = rows
        return as_batch([image for image, _ in crops]), torch.from_numpy(targets)

    def loss(self, outputs: Any, targets: Tensor) -> Tensor:
        return self.network.loss(outputs, targets)

    def validate(self, predict: Callable[[Tensor], Tensor]) -> dict[str, float]:
        found, truth = [], []
        for image, labels in map(
            self.validation.read, spread_over(len(self.validation), VALIDATION_IMAGES)
        ):
            padded, scale = framed(image)
            found.append(
                from_rows(
                    predict(as_batch([padded]))[0].numpy(), scale, image.shape[1::-1]
                ).listed()
            )
            truth.append(labels)
        ranking = Ranking(found, truth, [0] * len(found), len(self.validation.classes))
        precision, recall = ranking.operating_point(SURE)
        scores = {
            "map50": float(np.nan_to_num(ranking.mean()[0])),
            "precision": precision,
            "recall": recall,
        }
        return scores | self.network.terms


def _clustered_priors(data: BoxSet, count: int) -> Tensor:
    labels = (data.read(index)[1] for index in spread_over(len(data), PRIOR_IMAGES))
    boxes = np.vstack([each.xyxy[~each.is_ignored] for each in labels])
    sizes = np.log(boxes[:, 2:] - boxes[:, :2])
    firsts = sizes[
        np.argsort(sizes.sum(axis=1))[
            np.linspace(0.05 * len(sizes), 0.95 * len(sizes), count).astype(int)
        ]
    ]
    centres, _ = kmeans2(sizes, firsts, iter=30, minit="matrix", missing="warn")
    return torch.from_numpy(np.exp(centres[np.argsort(centres.sum(axis=1))])).float()


def _stage_curves(network: FasterRcnn, task: BoxTask) -> list[list[float]]:
    """On held-out crops: proposals' mean IoU in each band, and then each head's from them."""
    images, targets = replace(task, training=task.validation).batch(np.random.default_rng(0), 64)
    has_truth = targets[:, 0, 4] >= 0
    with torch.no_grad():
        overlaps = network.stage_overlaps(
            images[has_truth], targets[has_truth, :1, :4].repeat(1, 100, 1)
        ).numpy()
    bands = (overlaps[0] * 20).astype(int)
    return [
        overlaps[:, bands == band].mean(axis=1).tolist()
        for band in range(9, 20)
        if (bands == band).any()
    ]


def build(design: Design, job: Job, classes: int) -> Dense:
    torch.manual_seed(job.seed)
    network: Dense = HEADS[design.head](design, job.profile, classes, job.init is None)
    return network


def train(
    design: Design, course: Course, job: Job, data: BoxSet, out: Path, about: dict[str, Any]
) -> dict[str, Any]:
    """Train, or finish training, and write `out`. Returns the metadata that it holds."""
    training, validation = data.split("train"), data.split("validation")
    if not (any(each.names for each in training.annotations) and len(validation)):
        raise ValueError("training needs some boxes to learn from, and some images to spare")
    network = build(design, job, len(data.classes))
    if job.init:
        load_exported(
            network,
            job.init,
            other_classes=open_onnx(job.init).about.get("classes") != list(data.classes),
        )
    elif design.head == "yolo":
        network.shapes.copy_(
            _clustered_priors(training, network.shapes[..., 0].numel()).view_as(network.shapes)
        )
    if design.has_gabor:
        gabor.modulate(network.backbone)
        if not job.init:
            gabor.oppose_orientations(network.backbone)
    recipe = course.recipe(job.profile, job.steps, job.seed)
    task = BoxTask(network, training, validation, course, course.crop(job.profile))
    boxes = np.vstack([each.xyxy for each in data.annotations]).tobytes()
    identity = [design, course, fingerprint(data.images), boxes, data.labels]
    about = about | {
        "output": "boxes",
        "classes": data.classes,
        "design": msgspec.to_builtins(design),
        "recipe": msgspec.to_builtins(recipe),
        "training_images": len(training),
        "log": {"detector": job.fit(design.head, network, task, recipe, identity)},
    }
    if isinstance(network, FasterRcnn) and len(network.heads) > 1:
        about["stage_ious"] = _stage_curves(network, task)
    about["parameters"] = sum(each.numel() for each in network.parameters())
    gabor.fold(network)
    export_onnx(network, ["rgb"], ["boxes"], (512, 320), out, about, side_step=SIDE_STEP)
    return about
