"""Scatter plants and props over the land beside a path."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from envs.sim.render.scene import Model
from envs.worlds.noise import noise, ramp
from envs.worlds.paint import colour
from envs.worlds.paths import Land


@dataclass(frozen=True)
class Planting:
    grow: Callable[[], Model]
    per_m2: float
    size: tuple[float, float]
    keep_off_m: float  # from a path's edge, at size 1; if negative, it may lie on the path
    range_m: float  # from the route: further out, nobody would see it
    patchiness: float = 1.0
    verge: float = 1.0  # how much more of it grows in the light beside a path
    variants: int = 2


def scatter(
    rng: Generator, land: Land, planting: Planting, overgrowth: float
) -> tuple[np.ndarray, np.ndarray]:
    """Positions and sizes, in patches, and clear of the paths."""
    shape, spacing_m = land.terrain.z.shape, land.terrain.spacing_m
    patches = np.exp(planting.patchiness * (noise(rng, shape, 6, 2).clip(-2, 1.5) - 0.4))
    rate = patches * (land.remoteness < planting.range_m) * planting.per_m2 * spacing_m**2
    rate *= 1 + (planting.verge - 1) * ramp(land.remoteness, 6, 2)
    cells = np.repeat(np.arange(rate.size), rng.poisson(rate).ravel())
    jitter = rng.uniform(-0.5, 0.5, (len(cells), 2))
    spots = (np.column_stack(np.unravel_index(cells, shape)) + jitter) * spacing_m
    spots += land.terrain.origin
    size = rng.uniform(*planting.size, len(spots))
    needed = planting.keep_off_m * size
    if planting.verge > 1:
        needed -= overgrowth * rng.exponential(0.45, len(spots))
    clear = land.sample(land.clearance, spots) > needed
    return np.column_stack([spots, land.terrain.below(spots)])[clear], size[clear]


def leaf_tints(rng: Generator, count: int) -> np.ndarray:
    """No two plants are quite one colour."""
    brightness = rng.normal(0, 0.11, (count, 1))
    return np.exp(brightness + rng.normal(0, 0.03, (count, 1)) * [1, 0, -0.5])


def greens(rng: Generator) -> np.ndarray:
    """(5 kinds of plant, 3 shades, RGB)."""
    hue, vividness = rng.uniform(72, 104), rng.uniform(0.62, 1.02)
    hues = hue + rng.normal(0, 9, (5, 1)) + rng.normal(0, 7, (5, 3))
    values = rng.uniform(0.4, 0.56, 5)
    return np.array(
        [[colour(h, 0.55 * vividness, v) for h in row] for row, v in zip(hues, values, strict=True)]
    )
