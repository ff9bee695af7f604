"""Image files, as RGB uint8 arrays."""

import os
from collections.abc import Collection, Iterable
from pathlib import Path

import cv2
import numpy as np

SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".bmp", ".ppm", ".pgm", ".tif", ".tiff", ".webp"})


def read_image(path: Path) -> np.ndarray:
    """Any depth and number of channels, turned upright by its EXIF tag."""
    data = np.fromfile(path, np.uint8)
    try:
        image = cv2.imdecode(data, cv2.IMREAD_COLOR_RGB)
    except cv2.error:  # empty, or past OpenCV's limit of 2**30 pixels
        image = None
    if image is None:
        raise ValueError(
            f"{path} is not a readable image: it is damaged, or not JPEG, PNG or the like"
        )
    return image


def encode_image(image: np.ndarray, suffix: str = ".jpg") -> bytes:
    options = [cv2.IMWRITE_JPEG_QUALITY, 92] if suffix == ".jpg" else []
    return cv2.imencode(suffix, cv2.cvtColor(image, cv2.COLOR_RGB2BGR), options)[1].tobytes()


def files_in(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """Every such file below a folder, in order, without hidden files or macOS's litter."""
    if not folder.is_dir():
        raise ValueError(f"{folder} is not a folder")
    return [
        Path(parent, name)
        for parent, names in _walk(folder)
        for name in names
        if not name.startswith(".") and Path(name).suffix.lower() in suffixes
    ]


def images_in(folder: Path) -> list[Path]:
    if not (found := files_in(folder, SUFFIXES)):
        raise ValueError(f"{folder} holds no images")
    return found


def named_images(given: Iterable[Path]) -> list[Path]:
    """Files as they are, and the images in folders."""
    return [path for each in given for path in (images_in(each) if each.is_dir() else [each])]


def _walk(folder: Path) -> list[tuple[str, list[str]]]:
    seen, found = set(), []
    for parent, folders, names in os.walk(folder, followlinks=True):
        real = os.path.realpath(parent)
        is_new = real not in seen
        seen.add(real)
        folders[:] = sorted(f for f in folders if is_new and not f.startswith((".", "__MACOSX")))
        found.append((parent, sorted(names) if is_new else []))
    return found


def resized(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """To (width, height), stretching if need be, and without aliasing."""
    # Halving is ten times as fast as OpenCV's general area filter.
    while image.shape[1] >= 2 * size[0] and image.shape[0] >= 2 * size[1]:
        image = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    is_close = image.shape[1] < 1.5 * size[0] and image.shape[0] < 1.5 * size[1]
    return cv2.resize(image, size, interpolation=cv2.INTER_LINEAR if is_close else cv2.INTER_AREA)


def unstretched(image: np.ndarray, stretch: float) -> np.ndarray:
    """With square pixels again, for people to look at."""
    return resized(image, (image.shape[1], round(len(image) / stretch)))
