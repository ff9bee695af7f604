"""Boxes in a CSV table, a row for each."""

import csv
import re
from collections import defaultdict
from pathlib import Path

import numpy as np

from perception.detection.formats import Annotation, annotation_text, from_corner_and_size

HEADER_WITHIN = 50  # lines; a title may stand above it
NAMES = {
    "file": ("file", "filename", "filepath", "image", "imagename", "imagepath", "path"),
    "class": ("class", "label", "category", "classname"),
    "video": ("video", "sequence", "group"),
}
EDGES = (
    ("xmin", "ymin", "xmax", "ymax"),
    ("x1", "y1", "x2", "y2"),
    ("left", "top", "right", "bottom"),
)
SIZES = (("x", "y", "w", "h"), ("x", "y", "width", "height"), ("left", "top", "width", "height"))


def _header(
    path: Path, lines: list[str]
) -> tuple[int, str, dict[str, int], list[int], bool] | None:
    """Its line and separator, the named columns, the box's, and whether those end with a size."""
    for index, line in enumerate(lines[:HEADER_WITHIN]):
        for separator in ",;\t|":
            names = [
                re.sub(r"[\W_]|\(.*\)", "", cell.lower())
                for cell in next(csv.reader([line], delimiter=separator), [])
            ]
            found = {
                key: [at for at, name in enumerate(names) if name in spellings]
                for key, spellings in NAMES.items()
            }
            if found["file"] and found["class"]:
                box = next((each for each in (*EDGES, *SIZES) if set(each) <= set(names)), None)
                if (
                    box is None
                    or max(map(len, found.values())) > 1
                    or any(names.count(each) > 1 for each in box)
                ):
                    raise ValueError(
                        f"{path} must have one column each for the file, the class, and x, y, w and"
                        " h or xmin, ymin, xmax and ymax"
                    )
                return (
                    index,
                    separator,
                    {key: at[0] for key, at in found.items() if at},
                    list(map(names.index, box)),
                    box in SIZES,
                )
    return None


def table_annotations(path: Path) -> dict[str, Annotation]:
    """By each image's file name. A table with no file and class columns is of something else."""
    lines, rows = annotation_text(path).splitlines(), defaultdict(list)
    try:
        if not (header := _header(path, lines)):
            return {}
        start, separator, columns, box, has_size = header
        table = list(csv.reader(lines[start:], delimiter=separator, skipinitialspace=True))
    except csv.Error as error:
        raise ValueError(f"{path} is not a CSV table: {error}") from error
    for number, cells in enumerate(table[1:], start + 2):
        if any(cell.strip() for cell in cells):
            try:
                if any(cells[len(table[0]) :]):
                    raise ValueError("it has more values than there are columns")
                named = {key: cells[at].strip() for key, at in columns.items()}
                if not named["class"]:
                    raise ValueError("its class is empty")
                rows[named["file"]].append(
                    (
                        named,
                        [
                            float(cells[at] if separator == "," else cells[at].replace(",", "."))
                            for at in box
                        ],
                    )
                )
            except (ValueError, IndexError) as error:
                raise ValueError(
                    f"{path}, line {number}: a row needs a file, a class and four numbers ({error})"
                ) from error
    found = {}
    for name, own in rows.items():
        numbers, labels = np.array([each for _, each in own]), [each["class"] for each, _ in own]
        xyxy = from_corner_and_size(numbers) if has_size else numbers
        found[name] = Annotation(
            path, xyxy, labels, np.zeros(len(own), bool), video=own[0][0].get("video", "")
        )
    if found and max(each.xyxy.max() for each in found.values()) <= 2:
        raise ValueError(f"{path} gives boxes as shares of the image, and they must be in pixels")
    return found
