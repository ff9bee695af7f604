"""Folders of images and masks, as people lay them out."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import Image

from perception.class_map import IGNORE, label_key, read_class_map
from perception.datasets import Source, Split, in_split
from perception.images import encode_image, images_in, read_image
from perception.segmentation.classes import CLASSES, COLOURS, PALETTE

_MASK_WORDS = (
    r"masks?|annot(ation)?s?|label(id)?s?|segmentationclass|ground_?truth|gtfine"
    r"|(?<![a-z])(gt|anns?|segs?)(?![a-z])"
)
_IMAGE_WORDS = r"(jpeg)?images?|leftimg8bit|photos?|frames?|(?<![a-z])(imgs?|rgb|dir)(?![a-z])"
_STEM_ENDINGS = rf"([_.-]({_MASK_WORDS}|l))+$"
UNKNOWN = 254


def _own_labels() -> dict[str, int]:
    numbers = {str(index): index for index in (*range(len(CLASSES)), IGNORE)}
    return numbers | {label_key(list(rgb)): index for index, rgb in enumerate(COLOURS.values())}


def _open_mask(path: Path) -> Image.Image:
    try:
        with Image.open(path) as picture:
            picture.load()
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise ValueError(f"{path} is not a readable mask: {error}") from error
    return picture


def read_mask(path: Path, labels: dict[str, int]) -> np.ndarray:
    """Class indices, from an index, palette or colour image. `labels` is a class map."""
    picture = _open_mask(path)
    has_numbers = any(key.isdecimal() for key in labels)
    has_colours = any(key.startswith("#") for key in labels)
    if picture.mode in ("1", "L", "I", "I;16") or (
        picture.mode == "P" and has_numbers and not has_colours
    ):
        values = np.asarray(picture).astype(np.int32)
        present = np.flatnonzero(np.bincount(values.ravel().clip(0, 2**16)))
        names = [(str(v), label_key([v] * 3)) for v in present.tolist()]
    elif picture.mode == "P":
        values = np.asarray(picture)
        present = np.flatnonzero(np.bincount(values.ravel()))
        palette = np.resize(picture.getpalette() or [0], (256, 3)).tolist()
        names = [(label_key(palette[v]), str(v)) for v in present.tolist()]
    else:
        values = np.asarray(picture.convert("RGBX")).view(np.int32)[..., 0] & 0xFFFFFF
        edges = np.diff(values.ravel(), prepend=-1) != 0  # runs of one colour are long
        present = np.unique(values.ravel()[edges])
        colours = [list(v.to_bytes(3, "little")) for v in present.tolist()]
        is_grey = all(len(set(rgb)) == 1 for rgb in colours)  # indices, saved as RGB
        names = [(label_key(rgb), str(rgb[0]) if is_grey else "") for rgb in colours]
    table = np.zeros(present.max() + 1, np.uint8)
    for value, (name, other) in zip(present, names, strict=True):
        table[value] = labels.get(name, labels.get(other, UNKNOWN))
        if table[value] == UNKNOWN:
            what = "colour" if name.startswith("#") else "value"
            hint = " JPEG blurs labels, so masks must be PNG." * (picture.format == "JPEG")
            raise ValueError(
                f"{path} holds the {what} {name}, which is no class.{hint} "
                f"Map it with --classes FILE.toml, or leave it out with --ignore '{name}'"
            )
    return table.take(values, mode="clip")


@dataclass(frozen=True)
class MaskSet:
    images: list[Path]
    masks: list[Path]
    groups: np.ndarray  # (n,), each pair's folder
    labels: dict[str, int]

    def __len__(self) -> int:
        return len(self.images)

    def only(self, indices: np.ndarray) -> "MaskSet":
        images, masks = ([paths[i] for i in indices] for paths in (self.images, self.masks))
        return replace(self, images=images, masks=masks, groups=self.groups[indices])

    def split(self, split: Split) -> "MaskSet":
        return self.only(np.flatnonzero(in_split(self.groups, split)))

    def read(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        image, mask = read_image(self.images[index]), read_mask(self.masks[index], self.labels)
        if mask.shape != image.shape[:2]:
            raise ValueError(
                f"{self.masks[index]} is {mask.shape[1]}×{mask.shape[0]}, "
                f"but {self.images[index]} is {image.shape[1]}×{image.shape[0]}"
            )
        return image, mask


def _role(relative: Path) -> tuple[bool, tuple[str, str]]:
    """Whether a file is a mask, and the group and name that it shares with its other half."""
    folders, stem = relative.parent.as_posix().lower(), relative.stem.lower()
    is_mask = bool(re.search(_MASK_WORDS, folders) or re.search(_STEM_ENDINGS, stem))
    group = re.sub(f"{_MASK_WORDS}|{_IMAGE_WORDS}", "", folders)
    name = re.sub(rf"{_STEM_ENDINGS}|[_.-]({_IMAGE_WORDS})$", "", stem)
    return is_mask, ("/".join(re.findall(r"[^\W_]+", group)), name)


def read_mask_set(source: Source) -> MaskSet:
    """Pair the files. No image is opened."""
    folder = source.folder
    labels = read_class_map(source.classes, CLASSES) if source.classes else _own_labels()
    labels |= {label_key(label): IGNORE for label in source.ignore}
    found: dict[bool, dict[tuple[str, str], Path]] = {False: {}, True: {}}
    for path in images_in(folder):
        is_mask, key = _role(path.relative_to(folder))
        if (twin := found[is_mask].setdefault(key, path)) != path:
            raise ValueError(f"{twin} and {path} have one name, so neither can be paired")
    images, masks = found[False], found[True]
    if not masks:
        raise ValueError(
            f"{folder} holds no masks: keep them in a folder named like masks, labels or "
            "trainannot, or end their names in _mask"
        )
    for one, other, lacking in ((images, masks, "mask"), (masks, images, "image")):
        # A folder with no masks at all is an unlabelled split.
        lonely = [path for key, path in one.items() if key not in other]
        labelled = {group for group, _ in masks}
        lonely = [p for p in lonely if _role(p.relative_to(folder))[1][0] in labelled]
        if lonely:
            raise ValueError(
                f"{lonely[0]} has no {lacking} of the same name ({len(lonely)} in all)"
            )
    groups = np.array([group for group, _ in masks])
    return MaskSet([images[key] for key in masks], list(masks.values()), groups, labels)


def write_mask(path: Path, mask: np.ndarray) -> None:
    picture = Image.fromarray(mask)
    picture.putpalette(PALETTE.tobytes())
    picture.save(path, compress_level=1)


def write_group(folder: Path, pairs: Iterable[tuple[np.ndarray, np.ndarray]]) -> None:
    (folder / "images").mkdir()
    (folder / "masks").mkdir()
    for number, (image, mask) in enumerate(pairs, 1):
        (folder / "images" / f"{number:05}.jpg").write_bytes(encode_image(image))
        write_mask(folder / "masks" / f"{number:05}.png", mask)
