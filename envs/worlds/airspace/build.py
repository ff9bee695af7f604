"""Put an airspace together from a seed and its conditions."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np
from numpy.random import Generator

from envs.backend import Actor
from envs.route import Route, straight_route
from envs.sim.collisions import Terrain
from envs.sim.render.atlas import build_atlas, packed
from envs.sim.render.scene import Ground
from envs.sim.world import World, WorldBuilder
from envs.worlds import soils, town
from envs.worlds.airspace import flyers
from envs.worlds.airspace.conditions import Conditions
from envs.worlds.horizon import place_hills
from envs.worlds.noise import noise
from envs.worlds.paint import as_bytes, colour
from envs.worlds.planting import greens
from envs.worlds.sky import at_dusk, daylight, weather_with
from envs.worlds.terrain import place_terrain

POINTS, SPACING_M = 57, 8.0
SIDE_M, VIEW_M = (POINTS - 1) * SPACING_M, 2500.0
TREES = 2600  # if it were all woods


@dataclass(frozen=True)
class Airspace:
    world: World
    route: Route  # only where flights begin, and which way
    actors: list[Actor]


def _meadows(rng: Generator, terrain: Terrain, green: np.ndarray) -> Ground:
    """Grass, with plots of crops and of bare soil."""
    side = int(SIDE_M) + 1
    plots = cv2.resize(
        rng.integers(6, size=rng.integers(7, 14, 2), dtype=np.uint8),
        (side, side),
        interpolation=cv2.INTER_NEAREST,
    )
    grass = 0.9 + 0.3 * noise(rng, (side, side), 30, 3)
    light = 0.88 + 0.07 * noise(rng, (side, side), 14, 3, 0.8)
    cover = np.dstack(
        [
            as_bytes(each)
            for each in (grass * (plots != 0), 1.0 * (plots == 1), 1.0 * (plots == 2), light)
        ]
    )
    soil = colour(rng.uniform(20, 38), rng.uniform(0.25, 0.42), rng.uniform(0.4, 0.58))
    straw = colour(rng.uniform(42, 58), 0.45, rng.uniform(0.55, 0.7))
    layers = [
        soils.earth(rng, soil, 0.13),
        *(
            soils.turf(rng, each, soil[None])
            for each in (green[2], green[3] * 0.8, np.stack([straw] * 3))
        ),
    ]
    return Ground(
        cover=packed(cover),
        origin=terrain.origin.astype(np.float32),
        texels_per_m=1.0,
        layers=build_atlas(layers, cut_out=False),
        tile_m=np.array([17, 13, 19, 11], np.float32),
        opacity=np.ones(4, np.float32),
        label=np.full(4, flyers.GROUND, np.int32),
    )


@lru_cache(maxsize=2)
def build_airspace(seed: int, conditions: Conditions) -> Airspace:
    land_rng, colour_rng, flyer_rng, sky_rng = np.random.default_rng([seed, 6]).spawn(4)
    relief = 2.5 * noise(land_rng, (POINTS, POINTS), 22, 2).clip(-2, 2).astype(float)
    terrain = Terrain(relief - relief.min(), np.full(2, -SIDE_M / 2), SPACING_M)
    builder, green = WorldBuilder(flyers.CLASS_NAMES), greens(colour_rng)
    place_terrain(builder, terrain)
    place_hills(colour_rng, builder, terrain, flyers.HILLS, green[0, 0] * [0.6, 0.62, 0.8])
    spots = land_rng.uniform(0, POINTS - 1, (TREES, 2))
    thickness = noise(land_rng, (POINTS, POINTS), 9, 2)[tuple(spots.astype(int).T)]
    spots = (
        spots[thickness > np.quantile(thickness, 1 - conditions.woods)] * SPACING_M + terrain.origin
    )
    town.plant_trees(
        land_rng,
        builder,
        np.column_stack([spots, terrain.below(spots)]),
        np.empty((0, 3)),
        green,
        flyers.TREE,
    )
    makers = [flyers.tanker, flyers.receiver] * conditions.aircraft + [
        flyers.bird
    ] * conditions.birds
    actors = [builder.actor(make(flyer_rng)) for make in makers]
    light = daylight(
        sky_rng,
        np.radians(conditions.sun_elevation_deg),
        conditions.cloud,
        conditions.visibility_m,
        None,
        haze_level=0.6,
    )
    weather = weather_with(sky_rng, conditions.wind_mps, conditions.rain)
    world = builder.build(
        terrain,
        _meadows(colour_rng, terrain, green),
        at_dusk(light, conditions.dusk),
        weather,
        VIEW_M,
    )
    return Airspace(
        world, straight_route(np.zeros(3), land_rng.uniform(0, 2 * np.pi), 40.0), actors
    )
