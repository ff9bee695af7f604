"""Ponds, houses, poles, things left by the road, and the people and animals about it."""

import numpy as np
from numpy.random import Generator

from envs.backend import Actor
from envs.sim.render.mesh import faces
from envs.sim.render.scene import Model
from envs.sim.render.shapes import directions, triangulated
from envs.sim.world import TEXTURE_SIZE, WorldBuilder, upright
from envs.worlds import foliage, soils, undergrowth
from envs.worlds.field import classes
from envs.worlds.field.conditions import Conditions
from envs.worlds.field.terraces import Farm
from envs.worlds.paint import colour
from envs.worlds.props import buildings, clutter, creatures
from envs.worlds.props.parts import block
from envs.worlds.terrain import lean_with_slope

CAST = (
    (creatures.person, classes.PERSON),
    (creatures.livestock, classes.LIVESTOCK),
    (clutter.handcart, classes.OBSTACLE),
)
SLAB_M = 3.0


def _ponds(rng: Generator, builder: WorldBuilder, farm: Farm) -> None:
    murk = colour(rng.uniform(50, 190), rng.uniform(0.2, 0.5), rng.uniform(0.2, 0.4))
    texture = builder.texture(soils.water(rng, murk, TEXTURE_SIZE))
    rim = directions(np.linspace(0, 2 * np.pi, 17), 0)
    corners = triangulated(np.linspace(0, 1, 4)[:, None, None] * rim)
    pond = Model("pond", classes.POND, [(faces(corners, texture, corners[..., :2] + 2), 1e3)])
    builder.place(pond, upright(farm.ponds[:, :3], 0, farm.ponds[:, 3] + 0.6))


def _houses(rng: Generator, builder: WorldBuilder, farm: Farm) -> None:
    styles = [buildings.draw_style(rng, builder, 0.75) for _ in range(3)]
    for index, (*centre, radius) in enumerate(farm.yards):
        size = np.array([1.55 * radius, radius, buildings.STOREY_M * rng.integers(1, 3)])
        mesh = buildings.house(rng, size, styles[index % len(styles)])
        model = buildings.solid_house("house", classes.BUILDING, mesh, size)
        builder.place(model, upright(np.array([centre]), rng.uniform(0, 7)))


def _beside(
    rng: Generator,
    farm: Farm,
    every_m: float,
    gaps: tuple[float, float],
    size: tuple[float, float] = (1, 1),
) -> np.ndarray:
    """Poses along the road, at some gap past its edge."""
    land, route = farm.land, farm.land.route
    along = np.arange(-10, route.length_m + 40, every_m)
    along += rng.uniform(0, 0.8 * every_m, len(along))
    offset = route.width_at(along) / 2 + rng.uniform(*gaps, len(along))
    spots = route.beside(along, rng.choice([-1, 1], len(along)) * offset)
    spots[:, 2] = land.terrain.below(spots)
    is_free = ~land.sample(farm.is_taken, spots) & (
        land.sample(land.clearance, spots) > gaps[0] - 0.1
    )
    poses = upright(spots, rng.uniform(0, 7, len(spots)), rng.uniform(*size, len(spots)))
    return poses[is_free]


def _stones(rng: Generator, builder: WorldBuilder, farm: Farm, conditions: Conditions) -> None:
    grey = colour(rng.uniform(15, 45), rng.uniform(0.05, 0.3), rng.uniform(0.3, 0.5))
    rock = builder.texture(foliage.bark(rng, grey, grey * 1.3, 0.2))
    boulder = undergrowth.stone(rng, classes.OBSTACLE, rock)
    builder.place(boulder, _beside(rng, farm, 22, (0.7, 2), (0.4, 1.0)))
    if conditions.road == "obstacles":  # low enough to drive over, so not solid
        for _ in range(3):
            near, far = undergrowth.stone(rng, classes.OBSTACLE, rock).levels
            pebble = Model("pebble", classes.OBSTACLE, [near, far])
            poses = _beside(rng, farm, 3.5, (-0.5, 0.05), (0.09, 0.2))
            builder.place(pebble, poses, rng.uniform(0.7, 1.3, (len(poses), 1)))


def _joints(builder: WorldBuilder, farm: Farm) -> None:
    route = farm.land.route
    along = np.arange(-15, route.length_m + 40, SLAB_M)
    poses = upright(route.point(along), route.heading(along), route.width_at(along))
    seam = block([-0.008, -0.49, -0.01], [0.008, 0.49, 0.004], [84, 80, 72])
    joint = Model("joint", classes.ROAD, [(seam, 8.0)])
    builder.place(joint, lean_with_slope(farm.land.terrain, poses))


def furnish(
    rng: Generator, builder: WorldBuilder, farm: Farm, conditions: Conditions
) -> list[Actor]:
    """Returns those that may cross the road. They wait out of sight until a task moves them."""
    _ponds(rng, builder, farm)
    _houses(rng, builder, farm)
    _stones(rng, builder, farm, conditions)
    _joints(builder, farm)
    for make, label, every_m, gaps in (
        (clutter.pole, classes.POLE, 17, (0.6, 2.2)),
        (clutter.litter, classes.OBSTACLE, 24, (0.9, 2.5)),
        (creatures.person, classes.PERSON, 60, (3, 10)),
        (creatures.livestock, classes.LIVESTOCK, 60, (3, 10)),
    ):
        poses = _beside(rng, farm, every_m, gaps)
        for some in filter(len, (poses[variant::4] for variant in range(4))):
            builder.place(make(rng, label), some)
    return [builder.actor(make(rng, label)) for make, label in CAST * 2]
