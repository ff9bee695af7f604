"""The ground: soil, then turf, then concrete, then the water or mud that lies on it."""

import cv2
import numpy as np
from numpy.random import Generator

from envs.sim.render.atlas import build_atlas, packed
from envs.sim.render.scene import Ground
from envs.worlds import soils
from envs.worlds.field.classes import ROAD, SOIL, VEGETATION
from envs.worlds.field.conditions import Conditions
from envs.worlds.field.terraces import TEXELS_PER_M, Farm
from envs.worlds.noise import noise
from envs.worlds.paint import PEBBLE, as_bytes, colour

COARSE = 5  # texels to a sample of the broad patches
EDGE_M = 0.24  # the road's weight falls over two texels, so its edge lies exactly between them


def _tilled(rng: Generator, soil: np.ndarray) -> np.ndarray:
    image = soils.earth(rng, soil * 0.85, 0.13)
    soils.strew(rng, image, PEBBLE, 260, 0.045, 1.3, soil, 0.15)
    soils.strew(rng, image, PEBBLE, rng.uniform(5, 40), 0.11, 1.3, soil * 1.05, 0.12)
    return image


def lay_ground(
    rng: Generator, farm: Farm, conditions: Conditions, is_green: np.ndarray, green: np.ndarray
) -> Ground:
    clearance = farm.land.clearance
    fine = clearance.shape
    coarse = (fine[0] // COARSE + 1, fine[1] // COARSE + 1)

    def grown(field: np.ndarray) -> np.ndarray:
        return cv2.resize(field.astype(np.float32), coarse[::-1])

    verge = 0.45 + 0.25 * noise(rng, coarse, 16, 2) - grown(clearance)
    turf = np.maximum(grown(is_green) - 0.5, verge * 0.6) + 0.13 * noise(rng, coarse, 5, 2, 0.8)
    openness = 0.9 + 0.07 * noise(rng, coarse, 5, 2, 0.8)
    nothing = np.zeros(coarse, np.uint8)
    cover = cv2.resize(
        cv2.merge([as_bytes(0.5 + 2.5 * turf), nothing, nothing, as_bytes(openness)]), fine[::-1]
    )

    near = np.nonzero(clearance < 0.5)

    def patches(feature_m: float) -> np.ndarray:
        field = noise(rng, (512, 512), feature_m * TEXELS_PER_M, 3, 0.6)
        return field[near[0] % 512, near[1] % 512]

    paving = 0.5 - (clearance[near] + 0.006 * patches(0.4)) / EDGE_M
    stained = max({"weedy": 0.5}.get(conditions.road, 0.12), conditions.mud, 0.7 * conditions.rain)
    cover[..., 1][near] = as_bytes(paving)
    cover[..., 2][near] = as_bytes(np.minimum(paving, 0.3 * patches(1.6) + 0.7 * stained))

    earths = ((16, 0.33, 0.47), (28, 0.4, 0.55), (34, 0.28, 0.58), (26, 0.24, 0.4))
    soil = colour(*(earths[rng.integers(len(earths))] * rng.uniform(0.85, 1.15, 3)))
    cement = colour(rng.uniform(25, 55), rng.uniform(0.02, 0.16), rng.uniform(0.46, 0.68))
    soil, cement = np.array([soil, cement]) * (1 - 0.25 * conditions.rain)
    is_muddy = conditions.mud > 0
    layers = [
        _tilled(rng, soil),
        soils.turf(rng, green[2] * 0.95, soil[None] * 1.3),
        soils.concrete(rng, cement),
        soils.earth(rng, soil * 0.9 if is_muddy else cement * 0.5, 0.1),
    ]
    for layer in layers:
        layer[..., 3] = 128  # with no relief, a layer shows exactly where the mask has it
    return Ground(
        cover=packed(cover),
        origin=farm.land.terrain.origin.astype(np.float32),
        texels_per_m=TEXELS_PER_M,
        layers=build_atlas(layers, cut_out=False),
        tile_m=np.array([3.7, 3.1, 3.4, 2.3], np.float32),
        opacity=np.array([1, 1, 1, 0.92 if is_muddy else 0.75], np.float32),
        label=np.array([SOIL, VEGETATION, ROAD, ROAD], np.int32),
    )
