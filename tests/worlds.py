"""Small worlds with known answers."""

import numpy as np

from envs.sim.collisions import Terrain
from envs.sim.render.atlas import build_atlas
from envs.sim.render.mesh import faces
from envs.sim.render.scene import Ground, Light, Model
from envs.sim.world import WHITE, Weather, WorldBuilder, upright
from envs.worlds.terrain import place_terrain

GRASS = 9


def plain(furnish=None, to_sun=(0, 0, -1), sunlight=1.0, z=None, **weather):
    """Grey ground, 128 m square about the origin, and level unless `z` is given."""
    builder = WorldBuilder(["grass"] * 10)
    terrain = Terrain(np.zeros((65, 65)) if z is None else z, np.array([-64.0, -64.0]), 2.0)
    if furnish:
        furnish(builder)
    place_terrain(builder, terrain)
    ground = Ground(
        cover=np.full((129, 129), 255 << 24, np.uint32).view(np.int32),
        origin=np.float32([-64, -64]),
        texels_per_m=1.0,
        layers=build_atlas([np.full((8, 8, 4), 128, np.uint8)] * 4, cut_out=False),
        tile_m=np.ones(4, np.float32),
        opacity=np.ones(4, np.float32),
        label=np.full(4, GRASS, np.int32),
    )
    colours = np.float32([[sunlight] * 3, [0.25] * 3, [0] * 3])
    sun = np.float32(to_sun / np.linalg.norm(to_sun))
    light = Light(sun, colours, 0.0, np.full((4, 4), -1, np.int32), 1.0)
    return builder.build(terrain, ground, light, Weather(**weather), 500.0)


def panel(builder, centre, across, up, label=1, capsules=None):
    """An opaque card with the edges `across` and `up`."""
    across, up = np.array(across, float), np.array(up, float)
    mesh = faces(np.array([[0 * up, across, up]]) - (across + up) / 2, WHITE, is_card=True)
    model = Model("panel", label, [(mesh, 1e6)], capsules)
    return builder.place(model, upright(np.array([centre], float)))[0]
