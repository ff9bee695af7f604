"""Trail data sets in the IDSIA layout: `GROUP/videos/{lc,sc,rc}/VIDEO.frames/FRAME.jpg`.

A generated set has a group for each world, and a `truth.csv` in each.
"""

import csv
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from perception.datasets import VALIDATION_EVERY, Split
from perception.images import encode_image, images_in
from perception.trail.estimates import LINE_M

CAMERAS = ("rc", "sc", "lc")  # by turn: the camera that looks right calls for a left turn
TRUTH_COLUMNS = ("offset_m", *(f"line_at_{metres:g}_m" for metres in LINE_M))
IDSIA_SPLITS = {
    "train": {"001", "002", "004", "007", "009"},
    "validation": {"005", "006"},
    "test": {"003", "008", "010"},
}
IDSIA_UNLABELLED = {"013", "014"}


@dataclass(frozen=True)
class View:
    image: np.ndarray
    turn: int  # index into TURNS
    truth: tuple[float, ...]  # TRUTH_COLUMNS


@dataclass(frozen=True)
class TrailSet:
    paths: list[Path]
    turns: np.ndarray  # (n,), index into TURNS
    groups: np.ndarray  # (n,), the walk or world that each image is from
    # TRUTH_COLUMNS, NaN where unknown: the camera's offset to the right of the centre line, and
    # where that line's points show, with -1 and 1 at the image's edges.
    truth: np.ndarray

    def __len__(self) -> int:
        return len(self.paths)

    def only(self, chosen: np.ndarray) -> "TrailSet":
        paths = [path for path, keep in zip(self.paths, chosen, strict=True) if keep]
        return TrailSet(paths, self.turns[chosen], self.groups[chosen], self.truth[chosen])

    @property
    def is_idsia(self) -> bool:
        """Whether the paper's split applies: each of its parts has a group here."""
        return all(part & set(self.groups) for part in IDSIA_SPLITS.values())

    def split(self, split: Split) -> "TrailSet":
        """The paper's split on IDSIA. Elsewhere whole groups are held out, and none for testing."""
        if split == "all":
            return self
        if self.is_idsia:
            return self.only(np.isin(self.groups, list(IDSIA_SPLITS[split])))
        if split == "test":
            raise ValueError("only the IDSIA data set has a test split; use --split all")
        names = np.unique(self.groups)
        if len(names) > 1:
            held_out = np.isin(self.groups, names[::-VALIDATION_EVERY])
        else:  # neighbouring frames are near twins, so hold out the end of each camera's walk
            held_out = np.zeros(len(self), bool)
            for turn in range(len(CAMERAS)):
                frames = np.flatnonzero(self.turns == turn)
                held_out[frames[len(frames) * 9 // 10 :]] = True
        return self.only(held_out == (split == "validation"))


def write_group(folder: Path, views: Iterable[View]) -> None:
    for camera in CAMERAS:
        (folder / "videos" / camera / "walk.frames").mkdir(parents=True, exist_ok=True)
    with (folder / "truth.csv").open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["image", *TRUTH_COLUMNS])
        for number, view in enumerate(views, 1):
            name = f"videos/{CAMERAS[view.turn]}/walk.frames/{number:08}.jpg"
            (folder / name).write_bytes(encode_image(view.image))
            table.writerow([name, *(f"{value:.4f}" for value in view.truth)])


def _read_truth(group: Path) -> dict[Path, list[float]]:
    path = group / "truth.csv"
    if not path.exists():
        return {}
    with path.open(newline="", encoding="utf-8-sig") as file:
        try:
            rows = csv.DictReader(file)
            return {group / row["image"]: [float(row[c]) for c in TRUTH_COLUMNS] for row in rows}
        except (KeyError, TypeError, ValueError) as error:
            raise ValueError(f"{path} is not as `skyloop dataset` wrote it: {error!r}") from error


def read_trail_set(folder: Path) -> TrailSet:
    """Index a folder. No image is opened."""
    paths, turns, groups = [], [], []
    for path in images_in(folder):
        parts = path.relative_to(folder).parts[:-1]
        cameras = [index for index, part in enumerate(parts) if part.lower() in CAMERAS]
        if cameras:
            group = folder.joinpath(*parts[: cameras[-1]])
            group = group.parent if group.name.lower() == "videos" else group
            if not IDSIA_UNLABELLED & set(parts):  # 014 nests walks with one camera each
                paths.append(path)
                turns.append(CAMERAS.index(parts[cameras[-1]].lower()))
                groups.append(group)
    if not paths:
        raise ValueError(f"no image in {folder} lies in a camera's folder: lc, sc or rc")
    known = {path: row for group in set(groups) for path, row in _read_truth(group).items()}
    truth = np.array([known.get(path, [np.nan] * len(TRUTH_COLUMNS)) for path in paths])
    return TrailSet(paths, np.array(turns), np.array([group.name for group in groups]), truth)
