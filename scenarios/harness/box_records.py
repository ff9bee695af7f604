"""Boxes as a run stores them, and their average precision over worlds.

A sheet is a set of images with their truth. A series is one method's boxes in each of them.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from perception.detection.boxes import Detections, Labels
from perception.detection.scores import IOUS, Ranking
from perception.detection.writing import coco_results, coco_truth
from scenarios.harness.folders import write_json
from scenarios.harness.records import Run
from scenarios.harness.statistics import Metric, weighted

FILE, TRUTH = "boxes.npz", "/truth"
STEPS = np.array([8, 8, 8, 8, 2**12, 1])  # to a pixel, a score and a class; it halves the files


class BoxLog:
    """One world's."""

    def __init__(self) -> None:
        self._images: dict[str, list[np.ndarray]] = defaultdict(list)

    def add(self, sheet: str, truth: Labels, found: Mapping[str, Detections]) -> None:
        rows = {name: each.listed() for name, each in found.items()}
        for name, each in {
            **rows,
            TRUTH: np.column_stack([truth.xyxy, truth.is_ignored, truth.labels]),
        }.items():
            self._images[f"{sheet}:{name}"].append(each)

    def write(self, folder: Path) -> None:
        arrays: dict[str, Any] = {}
        for key, images in self._images.items():
            arrays[key] = np.rint(np.vstack(images) * STEPS).astype(np.int32).T.copy()
            arrays[f"{key}:counts"] = np.array([len(rows) for rows in images], np.int32)
        np.savez_compressed(folder / FILE, **arrays)


class BoxBook:
    """Every world's."""

    def __init__(self, run: Run, classes: Sequence[str]) -> None:
        self.run, self.classes, self.worlds = run, classes, len(run.config.seeds)
        self._truths: dict[str, list[Labels]] = {}
        self._rankings: dict[tuple[Any, ...], Ranking] = {}
        self._series: dict[str, tuple[list[np.ndarray], list[int]]] = defaultdict(lambda: ([], []))
        for world, seed in enumerate(run.config.seeds):
            with np.load(run.world(seed) / FILE) as stored:
                for key in (name for name in stored if not name.endswith(":counts")):
                    counts, (images, groups) = stored[f"{key}:counts"], self._series[key]
                    images += np.split(stored[key].T / STEPS, counts.cumsum()[:-1])
                    groups += [world] * len(counts)

    def has(self, sheet: str, series: str) -> bool:
        return f"{sheet}:{series}" in self._series

    def found(self, sheet: str, series: str) -> list[np.ndarray]:
        return self._series[f"{sheet}:{series}"][0]

    def truth(self, sheet: str) -> list[Labels]:
        if sheet not in self._truths:
            self._truths[sheet] = [
                Labels(rows[:, :4], rows[:, 5].astype(int), rows[:, 4] > 0)
                for rows in self.found(sheet, TRUTH)
            ]
        return self._truths[sheet]

    def ranking(
        self, sheet: str, series: str, least_iou: float = 0.5, size: str = "all"
    ) -> Ranking:
        if (key := (sheet, series, least_iou, size)) not in self._rankings:
            found, groups = self._series[f"{sheet}:{series}"]
            self._rankings[key] = Ranking(
                found, self.truth(sheet), groups, len(self.classes), least_iou, size, self.worlds
            )
        return self._rankings[key]

    def precision(
        self,
        sheet: str,
        series: str,
        worlds: Sequence[int] | None = None,
        least_iou: float | None = 0.5,
        size: str = "all",
    ) -> Metric | None:
        """The mean over classes. With no IoU, it is the mean over COCO's ten too."""
        if not self.has(sheet, series):
            return None
        rankings = [
            self.ranking(sheet, series, each, size) for each in ([least_iou] if least_iou else IOUS)
        ]
        chosen = range(self.worlds) if worlds is None else worlds
        return weighted(
            lambda weights: np.mean([each.mean(weights) for each in rankings], axis=0),
            chosen,
            self.worlds,
        )

    def lead(
        self,
        sheet: str,
        series: str,
        over: str,
        worlds: Sequence[int] | None = None,
        relative: bool = False,
    ) -> Metric | None:
        """In mAP50, paired by world: in points, or as a share of the other's."""
        if not (self.has(sheet, series) and self.has(sheet, over)):
            return None

        def gap(weights: np.ndarray) -> np.ndarray:
            ours, theirs = (self.ranking(sheet, name).mean(weights) for name in (series, over))
            return (ours - theirs) / (np.where(theirs, theirs, np.nan) if relative else 1)

        return weighted(gap, range(self.worlds) if worlds is None else worlds, self.worlds)

    def write_coco(self, sheet: str, files: Mapping[str, str]) -> None:
        """A results file for each of those series that the sheet has."""
        if not self.has(sheet, TRUTH):
            return
        folder, camera = self.run.folder / "coco", self.run.config.settings["camera"]
        folder.mkdir(exist_ok=True)
        seeds = (self.run.config.seeds[world] for world in self._series[f"{sheet}:{TRUTH}"][1])
        images = (
            (f"world-{seed}/{number}", (camera["width"], camera["height"]), truth)
            for number, (seed, truth) in enumerate(zip(seeds, self.truth(sheet), strict=True), 1)
        )
        write_json(folder / "truth.json", coco_truth(images, self.classes), indent=-1)
        for name, series in files.items():
            if self.has(sheet, series):
                write_json(
                    folder / f"{name}.json", coco_results(self.found(sheet, series)), indent=-1
                )
