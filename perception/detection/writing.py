"""Write boxes as COCO and YOLO do."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import yaml

from perception.datasets import VALIDATION_EVERY, in_split
from perception.detection.boxes import Labels
from perception.images import encode_image

PART = ".boxes.json"  # one group's share of the COCO files


def _corner_and_size(xyxy: np.ndarray) -> list[list[float]]:
    return np.hstack([xyxy[:, :2], xyxy[:, 2:4] - xyxy[:, :2]]).round(3).tolist()


def coco_truth(
    images: Iterable[tuple[str, Sequence[int], Labels]], classes: Sequence[str]
) -> dict[str, Any]:
    """From each image's name, size and labels. Images and categories count from 1."""
    listed: list[dict[str, Any]] = []
    boxes: list[dict[str, Any]] = []
    for number, (name, (width, height), truth) in enumerate(images, 1):
        listed.append({"id": number, "file_name": name, "width": width, "height": height})
        for box, label, is_ignored in zip(
            _corner_and_size(truth.xyxy), truth.labels.tolist(), truth.is_ignored, strict=True
        ):
            about = {"id": len(boxes) + 1, "image_id": number, "category_id": label + 1}
            boxes.append(about | {"bbox": box, "area": box[2] * box[3], "iscrowd": int(is_ignored)})
    categories = [{"id": number, "name": name} for number, name in enumerate(classes, 1)]
    return {
        "info": {"description": "Skyloop"},
        "images": listed,
        "annotations": boxes,
        "categories": categories,
    }


def coco_results(found: Iterable[np.ndarray]) -> list[dict[str, Any]]:
    """From each image's rows, as `Detections.listed` gives them."""
    return [
        {"image_id": number, "category_id": int(label) + 1, "bbox": box, "score": round(score, 5)}
        for number, rows in enumerate(found, 1)
        for box, (score, label) in zip(_corner_and_size(rows), rows[:, 4:].tolist(), strict=True)
    ]


def write_group(folder: Path, views: Iterable[tuple[np.ndarray, Labels]]) -> None:
    """YOLO has no way to ignore a box, so its files leave those out."""
    (folder / "images").mkdir()
    (folder / "labels").mkdir()
    part = []
    for number, (image, truth) in enumerate(views, 1):
        (folder / "images" / f"{number:05}.jpg").write_bytes(encode_image(image))
        size, low, high = image.shape[1::-1], truth.xyxy[:, :2], truth.xyxy[:, 2:]
        rows = np.column_stack([truth.labels, (low + high) / 2 / size, (high - low) / size])
        np.savetxt(
            folder / "labels" / f"{number:05}.txt", rows[~truth.is_ignored], ["%d"] + ["%.6f"] * 4
        )
        columns = truth.xyxy, truth.labels, truth.is_ignored
        part.append([f"images/{number:05}.jpg", size, *(each.tolist() for each in columns)])
    (folder / PART).write_bytes(msgspec.json.encode(part))


def write_index(folder: Path, classes: Sequence[str]) -> None:
    """The files that make a folder of groups one COCO set and one YOLO set."""
    groups = np.array(sorted(path.parent.name for path in folder.glob(f"[0-9]*/{PART}")))
    is_held_out = in_split(groups, "validation", VALIDATION_EVERY) & (len(groups) > 1)
    splits = {"train": groups[~is_held_out].tolist(), "val": groups[is_held_out].tolist()}
    for split, names in splits.items():
        images = (
            (
                f"{group}/{name}",
                size,
                Labels(np.reshape(xyxy, (-1, 4)), np.array(labels, int), np.array(ignored, bool)),
            )
            for group in names
            for name, size, xyxy, labels, ignored in msgspec.json.decode(
                (folder / group / PART).read_bytes()
            )
        )
        (folder / f"coco_{split}.json").write_bytes(
            msgspec.json.encode(coco_truth(images, classes))
        )
    listed = {
        split: [f"{group}/images" for group in names or splits["train"]]
        for split, names in splits.items()
    }
    (folder / "data.yaml").write_text(yaml.safe_dump(listed | {"names": list(classes)}), "utf-8")
