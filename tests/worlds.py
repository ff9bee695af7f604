"""Small worlds with known answers."""

import numpy as np

from envs.sim.render.mesh import faces
from envs.sim.render.scene import Model
from envs.sim.world import WHITE, Weather, WorldBuilder, upright
from envs.worlds.studio import plain_light, plain_world

GRASS = 9


def plain(furnish=None, to_sun=(0, 0, -1), sunlight=1.0, z=None, **weather):
    """Grey ground, 128 m square about the origin, and level unless `z` is given."""
    builder = WorldBuilder(["grass"] * 10)
    if furnish:
        furnish(builder)
    return plain_world(
        builder, plain_light(np.array(to_sun), sunlight), Weather(**weather), GRASS, z
    )


def panel(builder, centre, across, up, label=1, capsules=None):
    """An opaque card with the edges `across` and `up`."""
    across, up = np.array(across, float), np.array(up, float)
    mesh = faces(np.array([[0 * up, across, up]]) - (across + up) / 2, WHITE, is_card=True)
    model = Model("panel", label, [(mesh, 1e6)], capsules)
    return builder.place(model, upright(np.array([centre], float)))[0]
