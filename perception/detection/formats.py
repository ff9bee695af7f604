"""Annotation files: COCO, YOLO, Pascal VOC and VisDrone."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any
from xml.etree import ElementTree

import msgspec
import numpy as np
import yaml
from msgspec import Meta, Struct

from perception.class_map import label_key

MAX_BYTES = 1_000_000_000
ANY_CLASS = "ignored region"
VISDRONE = (
    ANY_CLASS, "pedestrian", "people", "bicycle", "car", "van", "truck", "tricycle",
    "awning-tricycle", "bus", "motor", "others",
)  # fmt: skip
NAME_LISTS = ("classes.txt", "obj.names", "classes.names", "labels.txt", "_darknet.labels")


@dataclass(frozen=True)
class Annotation:
    """One image's boxes, as its file gives them."""

    file: Path
    xyxy: np.ndarray  # pixels, or shares of the image if `is_relative`
    names: list[str]
    is_ignored: np.ndarray
    is_relative: bool = False
    video: str = ""


def annotation_text(path: Path) -> str:
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} is over {MAX_BYTES:,} bytes, the limit for an annotation file")
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} is not text in UTF-8: {error}") from error


def from_corner_and_size(boxes: Any) -> np.ndarray:
    xywh = np.reshape(boxes, (-1, 4)).astype(float)
    return np.hstack([xywh[:, :2], xywh[:, :2] + xywh[:, 2:]])


def class_names(folder: Path) -> list[str] | None:
    """YOLO's, from the list or the YAML file in this folder or the one above it."""
    for place in (folder, folder / "labels", folder.parent):
        for path in sorted(place.iterdir()) if place.is_dir() else ():
            if path.name.lower() in NAME_LISTS:
                return [line.strip() for line in annotation_text(path).splitlines() if line.strip()]
            if path.suffix.lower() in (".yaml", ".yml"):
                try:
                    content = yaml.safe_load(annotation_text(path))
                except (yaml.YAMLError, RecursionError) as error:
                    raise ValueError(f"{path} is not YAML: {error}") from error
                if isinstance(content, dict) and isinstance(
                    names := content.get("names"), list | dict
                ):
                    listed = (
                        names
                        if isinstance(names, list)
                        else [names.get(k, k) for k in range(len(names))]
                    )
                    return list(map(str, listed))
    return None


def read_lines(path: Path, names: list[str] | None) -> Annotation:
    """A YOLO file, or a VisDrone one: the first has five numbers a line, and the second eight."""
    rows = []
    for number, line in enumerate(annotation_text(path).splitlines(), 1):
        if cells := [cell for cell in re.split(r"[\s,;]+", line) if cell]:
            try:
                rows.append([float(cell) for cell in cells])
            except ValueError:
                raise ValueError(
                    f"{path}, line {number}: {line.strip()!r} is not all numbers"
                ) from None
            if (
                len(cells) not in (5, 8)
                or len(cells) != len(rows[0])
                or not np.isfinite(rows[-1]).all()
            ):
                raise ValueError(
                    f"{path}, line {number}: {len(cells)} values. A line has 5 finite numbers in "
                    "YOLO's format, with a point for decimals, and 8 in VisDrone's"
                )
    table = np.array(rows).reshape(len(rows), -1 if rows else 5)
    is_yolo = table.shape[1] == 5
    known, indices = (names, table[:, 0]) if is_yolo else (VISDRONE, table[:, 5])
    if known and (wrong := np.setdiff1d(indices, np.arange(len(known)))).size:
        raise ValueError(f"{path} has class {wrong[0]:g}, but only {len(known)} are named")
    labels = [known[int(index)] if known else f"{index:g}" for index in indices]
    if not is_yolo:
        return Annotation(path, from_corner_and_size(table[:, :4]), labels, table[:, 4] == 0)
    if (table[:, 1:] > 1.5).any():
        raise ValueError(f"{path} is in pixels, but YOLO's boxes are shares of the image")
    xyxy = np.hstack([table[:, 1:3] - table[:, 3:] / 2, table[:, 1:3] + table[:, 3:] / 2])
    return Annotation(path, xyxy, labels, np.zeros(len(table), bool), is_relative=True)


def read_voc(path: Path) -> Annotation:
    try:
        objects = ElementTree.parse(path).findall("object")
        edges = [
            [
                float(each.findtext(f"bndbox/{edge}", ""))
                for edge in ("xmin", "ymin", "xmax", "ymax")
            ]
            for each in objects
        ]
    except (ElementTree.ParseError, ValueError) as error:
        raise ValueError(
            f"{path} is not Pascal VOC, with four edges for each object: {error}"
        ) from error
    is_hard = [each.findtext("difficult", "").strip().lower() in ("1", "true") for each in objects]
    xyxy = np.reshape(edges, (-1, 4)) - [
        1,
        1,
        0,
        0,
    ]  # VOC counts pixels from 1, and includes the last
    return Annotation(
        path, xyxy, [each.findtext("name", "") for each in objects], np.array(is_hard, bool)
    )


class CocoImage(Struct):
    id: int | str
    file_name: str


class CocoBox(Struct):
    image_id: int | str
    category_id: int
    bbox: Annotated[list[float], Meta(min_length=4, max_length=4)]
    iscrowd: int | bool = 0
    score: Annotated[float, Meta(ge=0, le=1)] = 1.0


class CocoCategory(Struct):
    id: int
    name: str


class Coco(Struct):
    images: list[CocoImage] = []
    annotations: list[CocoBox] = []
    categories: list[CocoCategory] = []


def read_coco(path: Path) -> Coco:
    """A data set, or a bare list of results."""
    try:
        content = msgspec.json.decode(annotation_text(path), type=Coco | list[CocoBox])
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValueError(f"{path} is not in COCO's format: {error}") from error
    return content if isinstance(content, Coco) else Coco(annotations=content)


def coco_annotations(path: Path) -> dict[str, Annotation]:
    """By each image's file name."""
    coco = read_coco(path)
    names = {each.id: label_key(each.name) for each in coco.categories}
    boxes: dict[int | str, list[CocoBox]] = {image.id: [] for image in coco.images}
    for box in coco.annotations if coco.images else ():
        if box.image_id not in boxes:
            raise ValueError(f"{path} has a box in image {box.image_id!r}, which it does not list")
        boxes[box.image_id].append(box)
    return {
        image.file_name: Annotation(
            path,
            from_corner_and_size([box.bbox for box in boxes[image.id]]),
            [names.get(box.category_id, str(box.category_id)) for box in boxes[image.id]],
            np.array([box.iscrowd for box in boxes[image.id]], bool),
        )
        for image in coco.images
    }
