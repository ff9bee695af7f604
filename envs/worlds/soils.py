"""Tiling textures for the ground. Alpha holds relief: what stands proud shows first in a blend."""

import cv2
import numpy as np
from numpy.random import Generator

from envs.worlds.noise import noise
from envs.worlds.paint import BLADE, LEAF, PEBBLE, ROD, opaque, shades, strokes

SIZE = 512
TILE_M = 5.0


def earth(rng: Generator, base: np.ndarray, mottling: float = 0.1) -> np.ndarray:
    grain = noise(rng, (SIZE, SIZE), 50, 6, 0.85)
    return opaque(base.astype("f4") * (1 + mottling * grain)[..., None], 105 + 32 * grain)


def strew(
    rng: Generator,
    image: np.ndarray,
    shape: int,
    per_m2: float,
    length_m: float,
    slenderness: float,
    rgb: np.ndarray,
    spread: float = 0.22,
) -> None:
    """Scatter strokes, half of them in drifts."""
    count = int(per_m2 * TILE_M**2)
    start = rng.uniform(size=(count, 2))
    drifts = rng.uniform(size=(70, 2))[rng.integers(70, size=len(start[::2]))]
    start[::2] = drifts + rng.normal(0, 0.035, drifts.shape)
    length = length_m / TILE_M * rng.lognormal(0, 0.35, count)
    width = length / slenderness * rng.uniform(0.6, 1.3, count)
    angle = rng.uniform(0, 2 * np.pi, count)
    relief = rng.uniform(120, 255, count)
    strokes(
        image, shape, start, angle, length, width, shades(rng, rgb, count, spread), relief, True
    )


def litter(rng: Generator, soil: np.ndarray, leaves: np.ndarray, wood: np.ndarray) -> np.ndarray:
    image = earth(rng, soil * 0.75, 0.2)
    strew(rng, image, ROD, 120, 0.09, 12, leaves * 0.8)
    strew(rng, image, LEAF, rng.uniform(60, 330), rng.uniform(0.07, 0.12), 1.8, leaves)
    strew(rng, image, ROD, 5, 0.4, 28, wood * 1.2, 0.3)
    return image


def turf(rng: Generator, green: np.ndarray, leaves: np.ndarray) -> np.ndarray:
    image = earth(rng, green[0] * 0.7, 0.2)
    strew(rng, image, BLADE, 380, 0.11, 7, green)
    strew(rng, image, LEAF, 50, 0.06, 1.5, green * 1.1)
    strew(rng, image, LEAF, rng.uniform(2, 30), 0.08, 1.8, leaves)
    return image


def trodden(rng: Generator, soil: np.ndarray, leaves: np.ndarray, stone: np.ndarray) -> np.ndarray:
    image = earth(rng, soil, rng.uniform(0.06, 0.14))
    strew(rng, image, PEBBLE, 200, 0.025, 1.4, soil, 0.14)
    strew(rng, image, PEBBLE, rng.lognormal(1.8, 1.1), 0.055, 1.4, (stone + soil) / 2 * 1.15)
    strew(rng, image, LEAF, min(rng.lognormal(3.2, 1), 130), 0.075, 1.9, (leaves + soil) / 2 * 1.2)
    strew(rng, image, ROD, rng.uniform(0.3, 3), 0.25, 22, soil * 1.1, 0.3)
    return image


def concrete(rng: Generator, base: np.ndarray, cracks: int = 9) -> np.ndarray:
    image = earth(rng, base, rng.uniform(0.03, 0.07))
    strew(rng, image, PEBBLE, 240, 0.018, 1.3, base * 0.95, 0.12)
    for start in rng.uniform(0, SIZE, (cracks, 2)):
        heading = rng.uniform(0, 7) + rng.normal(0, 0.6, 22)
        crack = start + 6 * np.column_stack([np.cos(heading), np.sin(heading)]).cumsum(axis=0)
        cv2.polylines(image, [crack.astype(np.int32)], False, [*(base * 0.66).tolist(), 60])
    return image


def water(rng: Generator, base: np.ndarray, size: int) -> np.ndarray:
    """Ripples that mirror a pale sky."""
    ripples = noise(rng, (size, size), (10, 40), 3, 0.7) + noise(rng, (size, size), 110, 2)
    return opaque(base + (np.array([150, 165, 178]) - base) * (0.35 + 0.09 * ripples[..., None]))
