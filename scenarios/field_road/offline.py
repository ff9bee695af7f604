"""Score masks and lines on labelled images, with nothing steering."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import agents
from perception.class_map import IGNORE
from perception.datasets import Source, Split, usual_split
from perception.images import encode_image
from perception.segmentation import scores
from perception.segmentation.classes import BACKGROUND, CLASSES
from perception.segmentation.data import read_mask_set, write_mask
from perception.segmentation.line import FURTHEST_M, Line, centroid_line, edge_line
from perception.segmentation.masks import as_mask
from perception.segmentation.threshold import colour_threshold
from scenarios.field_road.drawing import with_line
from scenarios.field_road.settings import Settings
from scenarios.field_road.views import RANGES_M, View
from scenarios.harness.offline import Examiner, ask
from scenarios.harness.records import System, write_csv
from scenarios.harness.scenario import Evaluation
from scenarios.harness.statistics import Metric, pooled
from scenarios.harness.tables import Cell, Table, in_words
from scenarios.harness.terminal import progress

POINTS = tuple(f"error_at_{metres:g}_m" for metres in RANGES_M)
# Lines that belong to no system. The last two show what the geometry alone costs.
THRESHOLD, TRUE_CENTROIDS, TRUE_EDGES = "/threshold", "/true_centroids", "/true_edges"
MASK_METRICS = {
    "pixel_accuracy": scores.pixel_accuracy,
    "mean_accuracy": scores.mean_accuracy,
    "miou": scores.mean_iou,
}


def read_mask(output: Any, image: np.ndarray) -> np.ndarray:
    return as_mask(output, (image.shape[1], image.shape[0]))


def mask_metrics(counts: np.ndarray) -> dict[str, Metric]:
    """From a confusion matrix for each world or group."""
    found = {
        name: pooled(counts, score, "fraction", "higher") for name, score in MASK_METRICS.items()
    }
    return {name: metric for name, metric in found.items() if metric}


def _line_errors(offsets: np.ndarray | None, view: View) -> list[float]:
    """Shares of the road's width. No line at all is a whole width out, and none is worse."""
    errors = (
        np.ones(len(RANGES_M)) if offsets is None else np.abs(offsets - view.line) / view.width_m
    )
    return np.minimum(errors, 1).round(5).tolist()


class Marking:
    """One world's views, marked for each system."""

    def __init__(
        self, examiner: Examiner[np.ndarray], systems: Sequence[System], settings: Settings
    ) -> None:
        self.examiner, self.settings, self.camera = examiner, settings, settings.ground_camera
        self.systems = [s for s in systems if s.kind == "model" or s.source in ("oracle", "blind")]

    def _mask(self, system: System, view: View) -> np.ndarray:
        shape = view.image.shape[:2]
        if system.source == "oracle" and view.mask is not None:
            return view.mask
        if system.kind == "agent":
            return np.full(shape, BACKGROUND, np.uint8)
        mask = self.examiner.ask(system.key, view.image)
        return np.full(shape, IGNORE, np.uint8) if mask is None else mask

    def _lines(self, view: View, masks: dict[str, np.ndarray]) -> dict[str, Line | None]:
        work = {
            s.key: (self.settings.line_finder(s), masks[s.key])
            for s in self.systems
            if s.kind == "model"
        }
        work[THRESHOLD] = centroid_line, read_mask(colour_threshold(view.image), view.image)
        if view.mask is not None:
            work |= {TRUE_CENTROIDS: (centroid_line, view.mask), TRUE_EDGES: (edge_line, view.mask)}
        return {key: find(mask, self.camera, FURTHEST_M) for key, (find, mask) in work.items()}

    def count(
        self, views: Iterable[View], folder: Path | None = None, with_pictures: bool = False
    ) -> dict[str, Any]:
        """Each system's confusion matrix. With a folder, the lines' errors are written there."""
        counts: dict[str, Any] = {}
        rows, richest, most_bent = [], (0, {}), (-1.0, {})  # type: ignore[var-annotated]
        for index, view in enumerate(views):
            masks = {system.key: self._mask(system, view) for system in self.systems}
            if view.mask is not None:
                for key, mask in masks.items():
                    counts[key] = counts.get(key, 0) + scores.count_pixels(view.mask, mask)
                variety = int((np.bincount(view.mask[::4, ::4].ravel()) > 60).sum())
                if variety > richest[0]:
                    richest = (
                        variety,
                        {
                            "image": view.image,
                            "truth": view.mask,
                            **{f"mask-{k}": masks[k] for k in self.examiner.models},
                        },
                    )
            if folder and np.isfinite(view.line).all() and np.isfinite(view.width_m):
                lines = self._lines(view, masks)
                offsets = {
                    key: line.offset(RANGES_M) if line else None for key, line in lines.items()
                }
                offsets |= {
                    s.key: view.line * (s.source == "oracle")
                    for s in self.systems
                    if s.kind == "agent"
                }
                rows += [
                    [key, index, int(view.is_level), *_line_errors(each, view)]
                    for key, each in offsets.items()
                ]
                if with_pictures and (bend := abs(view.line[2])) > most_bent[0]:
                    most_bent = (
                        bend,
                        {
                            k: with_line(view.image, lines[k], self.camera)
                            for k in (*self.examiner.models, THRESHOLD)
                        },
                    )
        if folder:
            write_csv(folder / "lines.csv", ["model", "view", "level", *POINTS], rows)
        if folder and with_pictures:
            _write_pictures(
                folder, richest[1] | {f"line-{k.strip('/')}": v for k, v in most_bent[1].items()}
            )
        return {key: each.tolist() for key, each in counts.items()}


def _write_pictures(folder: Path, pictures: dict[str, np.ndarray]) -> None:
    for name, picture in pictures.items():
        small = np.ascontiguousarray(picture[::2, ::2])
        if picture.ndim == 2:
            write_mask(folder / f"{name}.png", small)
        else:
            (folder / f"{name}.jpg").write_bytes(encode_image(small))


def evaluate_folder(model: agents.Model, source: Source, split: Split | None) -> Evaluation:
    whole = read_mask_set(source)
    split = split or usual_split(whole.groups)
    data = whole.split(split)
    if not len(data):
        raise ValueError(f"the {split} split of {source.folder} is empty")
    _, group = np.unique(data.groups, return_inverse=True)
    counts = np.zeros((group.max() + 1, len(CLASSES), len(CLASSES) + 1), np.int64)
    with progress("Scoring images", len(data)) as update:
        for index in range(len(data)):
            image, mask = data.read(index)
            counts[group[index]] += scores.count_pixels(mask, ask(model, image, read_mask))
            update(index + 1)
    return evaluation(counts, len(data), f"from {source.folder} (split: {split})")


def class_cells(counts: np.ndarray, score: Any) -> list[Cell]:
    def of_class(index: int) -> Cell:
        return (
            pooled(counts, lambda each: score(each)[..., index], "fraction", "higher") or "absent"
        )

    return [of_class(index) for index in range(len(CLASSES))]


def evaluation(counts: np.ndarray, images: int, where: str) -> Evaluation:
    if not counts.any():
        raise ValueError(f"every pixel {where} is ignored, so there is nothing to score")
    metrics = mask_metrics(counts)
    accuracies, ious = (
        class_cells(counts, score) for score in (scores.class_accuracies, scores.class_ious)
    )
    result = {name: metric.value for name, metric in metrics.items()} | {
        "images": images,
        "metrics": metrics,
        "iou": {
            name: getattr(cell, "value", None) for name, cell in zip(CLASSES, ious, strict=True)
        },
        "classes": CLASSES,
        "confusion": counts.sum(axis=0)[:, :-1].tolist(),
    }
    title = (
        f"MIoU {in_words(metrics['miou'])} and pixel accuracy {in_words(metrics['pixel_accuracy'])}"
        f" on {images:,} images {where}"
    )
    rows = list(zip(CLASSES, accuracies, ious, strict=True))
    return result, Table(
        "classes",
        title,
        ["Class", "Accuracy", "IoU"],
        rows,
        "A class that is absent from the truth is left out of the means.",
    )
