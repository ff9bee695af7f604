"""From whatever a model returns to a mask at the image's size."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from perception.class_map import IGNORE
from perception.jit import compiled
from perception.segmentation.classes import CLASSES


@compiled
def _cells(coarse: int, fine: int) -> tuple[np.ndarray, np.ndarray]:
    """Each coarse sample's first fine one, and how far past its coarse one each fine one lies."""
    at = np.minimum(np.maximum((np.arange(fine) + 0.5) * coarse / fine - 0.5, 0), coarse - 1)
    before = np.floor(at)
    return np.searchsorted(before, np.arange(coarse + 1)), (at - before).astype(np.float32)


@compiled
def _upsampled_argmax(scores: np.ndarray, width: int, height: int) -> np.ndarray:
    """Blending cannot unseat a class that wins at all four corners, so most cells need no sums."""
    classes, rows, columns = scores.shape
    winner, most = np.zeros((rows, columns), np.uint8), scores[0].copy()
    for label in range(1, classes):
        for i in range(rows):
            for j in range(columns):
                wins = scores[label, i, j] > most[i, j]
                winner[i, j] = label if wins else winner[i, j]
                most[i, j] = max(most[i, j], scores[label, i, j])
    (tops, down), (lefts, across) = _cells(rows, height), _cells(columns, width)
    mask, best = np.empty((height, width), np.uint8), np.empty((height, width), np.float32)
    for i in range(rows):
        for j in range(columns):
            k, m, first = min(i + 1, rows - 1), min(j + 1, columns - 1), winner[i, j]
            is_plain = first == winner[k, j] and first == winner[i, m] and first == winner[k, m]
            for y in range(tops[i], tops[i + 1]):
                for x in range(lefts[j], lefts[j + 1]):
                    mask[y, x] = first
                    if not is_plain:
                        best[y, x] = -1e30
            for label in range(0 if is_plain else classes):
                a, b = scores[label, i, j], scores[label, i, m]
                c, d = scores[label, k, j], scores[label, k, m]
                leader = scores[first]
                if a < leader[i, j] and b < leader[i, m] and c < leader[k, j] and d < leader[k, m]:
                    continue
                for y in range(tops[i], tops[i + 1]):
                    left, right = a + (c - a) * down[y], b + (d - b) * down[y]
                    for x in range(lefts[j], lefts[j + 1]):
                        score = left + (right - left) * across[x]
                        if score > best[y, x]:
                            best[y, x], mask[y, x] = score, label
    return mask


def as_mask(output: Any, size: tuple[int, int], classes: Sequence[str] = CLASSES) -> np.ndarray:
    """Class indices, or scores for each class, at any size, as (height, width) uint8."""
    values = np.asarray(output)
    while values.ndim > 2 and len(values) == 1:
        values = values[0]
    if values.dtype.kind not in "biuf" or not values.size or not np.isfinite(values).all():
        raise ValueError("a mask must hold finite numbers, and this output does not")
    count = len(classes)
    if values.ndim == 3 and count in (values.shape[0], values.shape[2]):
        scores = values if len(values) == count else values.transpose(2, 0, 1)
        return _upsampled_argmax(np.ascontiguousarray(scores, np.float32), *size)
    if values.ndim != 2:
        raise ValueError(
            f"the output has shape {values.shape}, but a mask is h×w class indices, or "
            f"{count}×h×w scores for: {', '.join(classes)}"
        )
    mask = values.astype(np.uint8)
    if (wrong := values[(mask != values) | ((mask >= count) & (mask != IGNORE))]).size:
        raise ValueError(f"the mask holds {wrong[0]}, but classes run from 0 to {count - 1}")
    return cv2.resize(mask, size, interpolation=cv2.INTER_NEAREST_EXACT)
