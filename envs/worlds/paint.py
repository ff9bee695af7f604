"""A brush for textures: leaves, needles, twigs and pebbles are all strokes."""

import colorsys
import math

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from envs.sim.jit import kernel

LEAF, ROD, BLADE, PEBBLE = range(4)
UP = -math.pi / 2  # image rows run downwards


def colour(hue_deg: float, saturation: float, value: float) -> np.ndarray:
    return np.array(colorsys.hsv_to_rgb(hue_deg / 360 % 1, saturation, value)) * 255


def shades(rng: Generator, base: np.ndarray, count: int, spread: float = 0.18) -> np.ndarray:
    """Colours near `base`, or near any row of it, that differ mostly in brightness."""
    palette = np.atleast_2d(base)
    brightness = rng.normal(0, spread, (count, 1)) + rng.normal(0, spread / 5, (count, 3))
    sheen = rng.exponential(spread * 45, (count, 1))  # the sky, mirrored
    return (palette[rng.integers(len(palette), size=count)] * 0.94 + sheen) * np.exp(brightness)


def as_bytes(share: np.ndarray) -> np.ndarray:
    return (np.clip(share, 0, 1) * 255).astype(np.uint8)


def opaque(rgb: np.ndarray, alpha: ArrayLike = 255) -> np.ndarray:
    """An RGBA uint8 image from floats."""
    image = np.empty((*rgb.shape[:2], 4), np.uint8)
    image[..., :3], image[..., 3] = np.clip(rgb, 0, 255), np.clip(alpha, 0, 255)
    return image


def strokes(
    image: np.ndarray,
    shape: int,
    start: np.ndarray,
    angle: ArrayLike,
    length: ArrayLike,
    width: ArrayLike,
    rgb: np.ndarray,
    alpha: ArrayLike = 255,
    tiles: bool = False,
) -> None:
    """Paint strokes in order, each with a thin shadow. Sizes are shares of the image's side."""
    rows = np.empty((len(start), 9))
    rows[:, :2], rows[:, 2], rows[:, 3], rows[:, 4] = start, angle, length, width
    rows[:, [0, 1, 3, 4]] *= len(image)
    rows[:, 5:8], rows[:, 8] = rgb, alpha
    _paint(image, shape, rows, tiles)


@kernel
def _paint(image: np.ndarray, shape: int, rows: np.ndarray, tiles: bool) -> None:
    size = len(image)
    for index in range(len(rows)):
        x0, y0, length = rows[index, 0], rows[index, 1], rows[index, 3]
        cos = math.cos(rows[index, 2])
        sin = math.sin(rows[index, 2])
        half = rows[index, 4] / 2
        x1 = x0 + cos * length
        y1 = y0 + sin * length
        margin = half + 2
        for y in range(int(min(y0, y1) - margin), int(max(y0, y1) + margin) + 1):
            for x in range(int(min(x0, x1) - margin), int(max(x0, x1) + margin) + 1):
                along = ((x - x0) * cos + (y - y0) * sin) / length
                across = (y - y0) * cos - (x - x0) * sin
                inside = tiles or (0 < x < size - 1 and 0 < y < size)
                if not (inside and 0 <= along <= 1 and abs(across) < margin):
                    continue
                if shape == LEAF:
                    edge = half * 5.2 * along * (1 - along) * (1 - 0.45 * along)
                elif shape == PEBBLE:
                    edge = half * 2 * math.sqrt(along * (1 - along))
                else:
                    edge = half * (1 - along * (0.9 if shape == BLADE else 0.3))
                edge = max(edge, 0.5)
                row, column = y & (size - 1), x & (size - 1)
                if abs(across) <= edge:
                    light = 0.88 + 0.16 * along + 0.13 * across / edge
                    for channel in range(3):
                        image[row, column, channel] = min(rows[index, 5 + channel] * light, 255.0)
                    image[row, column, 3] = rows[index, 8]
                elif 0 < -across < edge * 1.25 + 1:
                    for channel in range(3):
                        image[row, column, channel] = image[row, column, channel] * 0.72
