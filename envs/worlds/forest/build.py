"""Put a forest together from a seed and its conditions."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from envs.route import Route
from envs.sim.world import World, WorldBuilder
from envs.worlds.forest.conditions import Conditions
from envs.worlds.forest.floor import lay_floor
from envs.worlds.forest.flora import CLASS_NAMES, plant
from envs.worlds.forest.palette import draw_palette
from envs.worlds.forest.trail import lay_out
from envs.worlds.sky import daylight, weather_with
from envs.worlds.terrain import place_terrain

VIEW_M = 80.0


@dataclass(frozen=True)
class Forest:
    seed: int
    conditions: Conditions
    world: World
    route: Route


@lru_cache(maxsize=2)
def build_forest(seed: int, conditions: Conditions) -> Forest:
    # A stream for each part, so that changing the light, say, moves no tree.
    land_rng, colour_rng, plant_rng, floor_rng, sky_rng, wind_rng = np.random.default_rng(
        [seed, 1]
    ).spawn(6)
    land = lay_out(land_rng, conditions)
    palette = draw_palette(colour_rng, conditions)
    builder = WorldBuilder(CLASS_NAMES)
    place_terrain(builder, land.terrain)
    sky, feet = plant(plant_rng, builder, land, conditions, palette)
    ground = lay_floor(floor_rng, land, conditions, palette, sky, feet)
    light = daylight(
        sky_rng,
        np.radians(conditions.sun_elevation_deg),
        conditions.cloud,
        conditions.visibility_m,
        palette.needles[1] * 0.75 + palette.barks[0] * 0.25,
        conditions.shade,
    )
    weather = weather_with(
        wind_rng, conditions.wind_mps, conditions.rain, conditions.season == "snow"
    )
    world = builder.build(land.terrain, ground, light, weather, VIEW_M)
    return Forest(seed, conditions, world, land.route)
