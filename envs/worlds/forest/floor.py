"""The forest floor: litter, then turf, then snow, then the trodden trail."""

import cv2
import numpy as np
from numpy.random import Generator

from envs.sim.render.atlas import build_atlas, packed
from envs.sim.render.scene import Ground
from envs.worlds import soils
from envs.worlds.forest.conditions import Conditions
from envs.worlds.forest.flora import FLOOR, TRAIL
from envs.worlds.forest.palette import SNOW, Palette
from envs.worlds.forest.trail import TEXELS_PER_M
from envs.worlds.noise import noise
from envs.worlds.paint import as_bytes
from envs.worlds.paths import NEAR_M, Land

COARSE = 3  # patches and shade need only every third texel


def _contact_shade(land: Land, feet: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """The ground is darker under whatever stands on it."""
    crowd = np.zeros(shape, np.float32)
    cells = np.rint((feet[:, :2] - land.terrain.origin) * TEXELS_PER_M / COARSE).astype(int)
    np.add.at(crowd, tuple(cells.clip(0, np.array(shape) - 1).T), feet[:, 2])
    return 0.25 + 0.75 * np.exp(-2.2 * cv2.GaussianBlur(crowd, (0, 0), 0.8))


def lay_floor(
    rng: Generator,
    land: Land,
    conditions: Conditions,
    palette: Palette,
    sky: np.ndarray,
    feet: np.ndarray,
) -> Ground:
    """`sky` and `feet` are what `plant` returns."""
    fine = land.clearance.shape
    coarse = (fine[0] // COARSE + 1, fine[1] // COARSE + 1)
    is_winter = conditions.season == "snow"

    greenness = rng.uniform(0.1, 0.5) + 0.55 * (1 - conditions.density) ** 2
    turf = greenness + 0.22 * noise(rng, coarse, 14, 4, 0.7)
    snow = (0.9 + 0.17 * noise(rng, coarse, 10, 3, 0.7)) if is_winter else np.zeros(coarse, "f4")
    openness = cv2.resize(sky, coarse[::-1]) * _contact_shade(land, feet, coarse)
    openness *= 0.92 + 0.08 * noise(rng, coarse, 6, 3, 0.8)
    broad = cv2.merge(
        [as_bytes(turf), as_bytes(snow), np.zeros(coarse, np.uint8), as_bytes(openness)]
    )
    cover = cv2.resize(broad, fine[::-1])

    near = np.nonzero(land.clearance < NEAR_M)
    clearance = land.clearance[near]
    ragged = noise(rng, (512, 512), 9, 3, 0.7)[near[0] % 512, near[1] % 512]
    blur_m = rng.uniform(0.8, 2.2) + conditions.faintness
    worn = np.clip(0.5 - (clearance + 0.08 * ragged) / blur_m, 0, 1)
    cover[..., 2][near] = as_bytes(worn)
    ruts = noise(rng, (512, 512), 7, 3, 0.8)[near[0] % 512, near[1] % 512]
    cover[..., 3][near] = cover[..., 3][near] * np.clip(0.95 + 0.11 * ruts, 0, 1)
    # Feet wear the turf back further than they bare the soil.
    bared = np.clip((clearance + 0.2 * ragged + rng.uniform(0.1, 0.9)) / 1.0, 0, 1)
    cover[..., 0][near] = cover[..., 0][near] * np.maximum(bared, conditions.faintness)

    trail = palette.trail + (SNOW * 0.72 - palette.trail) * 0.6 * is_winter
    layers = [
        soils.litter(rng, palette.soil, palette.litter, palette.barks[1]),
        soils.turf(rng, np.vstack([palette.grass * 0.9, palette.moss]), palette.litter),
        soils.earth(rng, SNOW, 0.025),
        soils.trodden(rng, trail, palette.litter, palette.stone),
    ]
    return Ground(
        cover=packed(cover),
        origin=land.terrain.origin.astype(np.float32),
        texels_per_m=TEXELS_PER_M,
        layers=build_atlas(layers, cut_out=False),
        tile_m=np.array([1, 0.87, 1.7, 1.13], np.float32)
        * soils.TILE_M,  # unequal, so no pattern recurs
        opacity=np.array([1, 1, 1, 0.95 - 0.75 * conditions.faintness], np.float32),
        label=np.array([FLOOR, FLOOR, FLOOR, TRAIL], np.int32),
    )
