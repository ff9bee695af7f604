"""Folders of images and boxes, as people lay them out."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from perception.class_map import IGNORE, label_key, label_map, read_class_map
from perception.datasets import Source, Split, in_split, named_split
from perception.detection import formats
from perception.detection.box_tables import table_annotations
from perception.detection.boxes import Labels, clipped
from perception.detection.formats import Annotation
from perception.images import files_in, images_in, read_image

_ROLE_WORDS = r"(jpeg)?images?|labels?|annotations?|(?<![a-z])(imgs?|anns?|xmls?)(?![a-z])"
UNSCORED = (formats.ANY_CLASS, "tricycle", "awning-tricycle", "motor", "others")  # VisDrone's


@dataclass(frozen=True)
class BoxSet:
    images: list[Path]
    annotations: list[Annotation]
    groups: np.ndarray  # (n,), each image's sequence
    labels: dict[str, int]
    classes: Sequence[str]

    def __len__(self) -> int:
        return len(self.images)

    def split(self, split: Split) -> "BoxSet":
        chosen = np.flatnonzero(in_split(self.groups, split))
        images = [self.images[i] for i in chosen]
        annotations = [self.annotations[i] for i in chosen]
        return replace(self, images=images, annotations=annotations, groups=self.groups[chosen])

    def read(self, index: int) -> tuple[np.ndarray, Labels]:
        """A box of no class is ignored for every class."""
        image, given = read_image(self.images[index]), self.annotations[index]
        size = image.shape[1::-1]
        xyxy = clipped(given.xyxy * (2 * size if given.is_relative else 1), size)
        labels = np.array([self.labels[label_key(name)] for name in given.names], int)
        copies = np.where(labels == IGNORE, len(self.classes), 1) * (xyxy[:, 2:] > xyxy[:, :2]).all(
            axis=1
        )
        is_ignored = (given.is_ignored | (labels == IGNORE)).repeat(copies)
        labels = labels.repeat(copies)
        labels[labels == IGNORE] = np.arange((labels == IGNORE).sum()) % len(self.classes)
        return image, Labels(xyxy.repeat(copies, axis=0), labels, is_ignored)


def known_labels(classes: Sequence[str], source: Source) -> dict[str, int]:
    """From each label that a data set may use to a class's index, or IGNORE."""
    labels = dict.fromkeys(UNSCORED, IGNORE) | label_map(classes)
    labels |= read_class_map(source.classes, classes) if source.classes else {}
    return labels | {label_key(label): IGNORE for label in source.ignore}


def _key(path: Path, folder: Path) -> tuple[str, str]:
    """What an image and its annotation file have in common."""
    place = re.sub(_ROLE_WORDS, "", path.parent.relative_to(folder).as_posix().lower())
    return "/".join(re.findall(r"[^\W_]+", place)), path.stem.lower()


def _sequence(image: Path, folder: Path) -> str:
    """Frames that differ only in a last number overlap, so they are split together."""
    place, stem = _key(image, folder)
    video = re.match(r"(\d{7})_\d{5}_d_\d{7}$", stem)  # VisDrone's names start with their flight
    return f"{place}/{video[1] if video else re.sub(r'[_. -]*f?[0-9]+$', '', stem)}"


def _from_lists(
    files: list[Path], images: list[Path], folder: Path
) -> list[tuple[Path, Annotation, str]]:
    by_name: dict[str, list[Path]] = {}
    for image in images:
        by_name.setdefault(image.name.lower(), []).append(image)
    by_path = {image.as_posix().lower(): image for image in images}
    found: dict[Path, tuple[Path, Annotation, str]] = {}
    for file in files:
        split = named_split(file.relative_to(folder).as_posix())
        for written, annotation in (
            table_annotations if file.suffix.lower() == ".csv" else formats.coco_annotations
        )(file).items():
            name = written.replace("\\", "/").lower()
            exact = (
                by_path.get(f"{place.as_posix().lower()}/{name}") for place in (file.parent, folder)
            )
            options = [each for each in exact if each][:1] or by_name.get(
                name.rpartition("/")[2], []
            )
            if len(options) > 1:
                options = [each for each in options if named_split(_key(each, folder)[0]) == split]
            if len(options) != 1:
                raise ValueError(
                    f"{file} names {written}, and {len(options)} images in {folder} fit that name"
                )
            found.setdefault(
                options[0],
                (
                    options[0],
                    annotation,
                    f"{split or ''}/{annotation.video or _sequence(options[0], folder)}",
                ),
            )
    return list(found.values())


def _from_files(
    files: list[Path], images: list[Path], folder: Path
) -> list[tuple[Path, Annotation, str]]:
    """An image with no file is a background, as in YOLO, unless its whole folder has none."""
    by_key, names = {_key(file, folder): file for file in files}, formats.class_names(folder)
    labelled = {place for place, _ in by_key.keys() & {_key(image, folder) for image in images}}
    found = []
    for image in images:
        key = _key(image, folder)
        annotation = Annotation(image, np.empty((0, 4)), [], np.empty(0, bool))
        if file := by_key.get(key):
            annotation = (
                formats.read_voc(file)
                if file.suffix.lower() == ".xml"
                else formats.read_lines(file, names)
            )
        if key[0] in labelled:
            found.append((image, annotation, _sequence(image, folder)))
    return found


def read_box_set(source: Source, classes: Sequence[str], or_its_own: bool = False) -> BoxSet:
    """COCO's files or tables if there are any, or else a file for each image. No image is opened.

    With `or_its_own`, a set that names none of the classes, and has no class map, keeps its own.
    """
    folder, images = source.folder, images_in(source.folder)
    tables = [path for path in files_in(folder, {".json", ".csv"}) if path.name != "dataset.json"]
    found = _from_lists(tables, images, folder) or _from_files(
        files_in(folder, {".txt", ".xml"}), images, folder
    )
    if not found:
        raise ValueError(
            f"{folder} holds no boxes: give it a COCO .json file, a .csv table, or a YOLO or"
            " VisDrone .txt file or a Pascal VOC .xml file of the same name as each image"
        )
    labels = known_labels(classes, source)
    own = sorted(
        {label_key(name) for _, annotation, _ in found for name in annotation.names}
        - {key for key, label in labels.items() if label == IGNORE}
    )
    if (
        or_its_own
        and own
        and not source.classes
        and not any(name in labels or name.isdecimal() for name in own)
    ):
        classes, labels = own, known_labels(own, source)
    for _, annotation, _ in found:
        if (
            not np.isfinite(annotation.xyxy).all()
            or (annotation.xyxy[:, 2:] < annotation.xyxy[:, :2]).any()
        ):
            raise ValueError(f"{annotation.file} has a box that ends before it starts")
        if unknown := [name for name in annotation.names if label_key(name) not in labels]:
            raise ValueError(
                f"{annotation.file} has the label {unknown[0]!r}, and the classes are"
                f" {', '.join(classes)}. Map it with --classes FILE.toml, or leave it out with"
                f" --ignore '{unknown[0]}'"
            )
    paths, annotations, groups = zip(*found, strict=True)
    return BoxSet(list(paths), list(annotations), np.array(groups), labels, classes)
