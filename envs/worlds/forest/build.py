"""Put a forest together from a seed and its conditions."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from envs.route import Route
from envs.sim.world import Weather, World, WorldBuilder
from envs.worlds.forest.conditions import Conditions
from envs.worlds.forest.floor import lay_floor
from envs.worlds.forest.flora import CLASS_NAMES, plant
from envs.worlds.forest.palette import draw_palette
from envs.worlds.forest.trail import lay_out
from envs.worlds.sky import daylight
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
    builder = WorldBuilder()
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
    towards = wind_rng.uniform(0, 2 * np.pi)
    is_winter = conditions.season == "snow"
    weather = Weather(
        wind=(conditions.wind_mps * np.cos(towards), conditions.wind_mps * np.sin(towards), 0.0),
        gust_mps=conditions.wind_mps / 2,
        rain=0.0 if is_winter else conditions.rain,
        snowfall=conditions.rain if is_winter else 0.0,
    )
    world = builder.build(land.terrain, ground, light, weather, CLASS_NAMES, VIEW_M)
    return Forest(seed, conditions, world, land.route)
