"""Smooth random fields."""

import cv2
import numpy as np
from numpy.random import Generator


def noise(
    rng: Generator,
    shape: tuple[int, ...],
    feature: float | tuple[float, float],
    octaves: int = 3,
    roughness: float = 0.55,
) -> np.ndarray:
    """A field of about unit variance that tiles, with blobs `feature` samples across."""
    total: np.ndarray | None = None
    for octave in range(octaves):
        cells = np.clip(np.divide(shape, feature) * 2**octave, 2, shape).astype(int)
        layer = rng.standard_normal(cells, np.float32) * roughness**octave
        total = layer if total is None else layer + _stretched(total, layer.shape)
    assert total is not None
    spread = sum(roughness ** (2 * octave) for octave in range(octaves)) ** 0.5
    return _stretched(total * (1.2 / spread), shape)


def _stretched(field: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Enlarge smoothly, with the far edges running on into the near ones."""
    margin = np.rint(2 * np.divide(shape, field.shape)).astype(int)
    wrapped = cv2.copyMakeBorder(field, 2, 2, 2, 2, cv2.BORDER_WRAP)
    large = cv2.resize(wrapped, tuple((shape + 2 * margin)[::-1]), interpolation=cv2.INTER_CUBIC)
    return large[margin[0] : -margin[0], margin[1] : -margin[1]]


def ramp(value: np.ndarray, low: float, high: float) -> np.ndarray:
    """0 at `low` and beyond it, 1 at `high` and beyond it."""
    return np.clip((value - low) * (1 / (high - low)), 0, 1)
