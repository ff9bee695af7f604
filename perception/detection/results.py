"""A user's COCO detections for some photos, and the answer in the same numbering."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from perception.detection.boxes import MOST_BOXES, Detections, iou
from perception.detection.formats import read_coco
from perception.detection.writing import coco_results

SAME_BOX_IOU = 0.95  # one box, listed again for another class


@dataclass(frozen=True)
class Numbering:
    images: list[int | str]
    categories: dict[int, str]

    def results(self, views: Sequence[Detections]) -> list[dict[str, Any]]:
        ids = list(self.categories)
        return [
            row
            | {
                "image_id": self.images[row["image_id"] - 1],
                "category_id": ids[row["category_id"] - 1],
            }
            for row in coco_results(view.listed(least=1e-4) for view in views)
        ]


def _merged(found: Detections) -> Detections:
    if not len(found):
        return found
    firsts = (iou(found.xyxy, found.xyxy) >= SAME_BOX_IOU).argmax(axis=1)
    scores = found.scores.copy()
    np.maximum.at(scores, firsts, found.scores)
    return Detections(found.xyxy, scores)[np.unique(firsts)]


def read_results(path: Path, photos: Sequence[Path]) -> tuple[list[Detections], Numbering]:
    coco, ids = read_coco(path), list[int | str]()
    used = {box.image_id for box in coco.annotations}
    for photo in photos:
        listed = [
            each.id
            for each in coco.images
            if PureWindowsPath(each.file_name).name.lower() == photo.name.lower()
        ]
        if coco.images and len(listed) != 1:
            raise ValueError(
                f"{path} lists {len(listed)} images named {photo.name}, and must list one"
            )
        named = [
            each
            for each in used
            if str(each).lower() in (photo.name.lower(), photo.stem.lower(), photo.stem.lstrip("0"))
        ]
        ids.append(listed[0] if listed else named[0] if named else photo.name)
    if not coco.images and not used <= set(ids):
        ids = list(range(1, len(photos) + 1))
        if not used <= set(ids):
            raise ValueError(
                f"{path} has the image_id {min(used - set(ids), key=str)!r}, which is no photo's"
                f' name, nor a place from 1 to {len(photos)}. Give a COCO file with an "images"'
                " list"
            )
    categories = {box.category_id: str(box.category_id) for box in coco.annotations} | {
        each.id: each.name for each in coco.categories
    }
    categories = dict(sorted(categories.items())) or {1: "object"}
    views, order = [], list(categories)
    for image_id in ids:
        boxes = [box for box in coco.annotations if box.image_id == image_id]
        rows = np.reshape(
            [[*box.bbox, box.score, order.index(box.category_id)] for box in boxes], (-1, 6)
        )
        if len(rows) > 10 * MOST_BOXES or not (rows[:, 2:4] > 0).all():
            raise ValueError(
                f"{path} must give image {image_id!r} at most {10 * MOST_BOXES:,} boxes, each with"
                " a width and a height"
            )
        xyxy = np.hstack([rows[:, :2], rows[:, :2] + rows[:, 2:4]])
        views.append(
            _merged(Detections.of_labels(xyxy, rows[:, 4], rows[:, 5].astype(int), len(order)))
        )
    return views, Numbering(ids, categories)
