"""Far hills as real geometry, for worlds whose masks must tell them from the sky."""

import numpy as np
from numpy.random import Generator

from envs.sim.collisions import Terrain
from envs.sim.render.mesh import faces
from envs.sim.render.scene import Model
from envs.sim.render.shapes import directions, triangulated
from envs.sim.world import TEXTURE_SIZE as SIZE
from envs.sim.world import WorldBuilder, upright
from envs.worlds.noise import noise
from envs.worlds.paint import opaque

BEARINGS = 120
# Rings outwards: metres past the terrain's corners, and the share of the hills' height there.
PROFILE = np.array([[20, 0], [90, 0.3], [160, 0.5], [260, 0.35], [420, 1.0], [600, 0]])


def place_hills(
    rng: Generator, builder: WorldBuilder, terrain: Terrain, label: int, woods: np.ndarray
) -> None:
    half = (np.array(terrain.z.shape) - 1) * terrain.spacing_m / 2
    outwards = directions(np.linspace(0, 2 * np.pi, BEARINGS + 1), 0)
    ridges = np.exp(0.38 * noise(rng, (len(PROFILE), BEARINGS), (1, 14), 3))
    heights = PROFILE[:, 1:] * rng.uniform(40, 90) * np.hstack([ridges, ridges[:, :1]])
    rings = outwards * (np.hypot(*half) + PROFILE[:, :1, None])
    rings[..., 2] = -heights
    corners = triangulated(np.concatenate([0 * rings[:1], rings]))
    mottling = 1 + 0.16 * noise(rng, (SIZE, SIZE), 14, 4, 0.9)
    texture = builder.texture(opaque(woods * mottling[..., None]))
    mesh = faces(corners, texture, corners[..., :2] / 170 + 40)
    centre = np.append(terrain.origin + half, terrain.z.max() + 0.5)
    builder.place(Model("hills", label, [(mesh, 1e9)]), upright(centre[None]))
