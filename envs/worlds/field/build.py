"""Put a field together from a seed and its conditions."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from envs.backend import Actor
from envs.route import Route
from envs.sim.world import Weather, World, WorldBuilder
from envs.worlds.field.classes import BACKGROUND, CLASS_NAMES
from envs.worlds.field.conditions import Conditions
from envs.worlds.field.crops import plant
from envs.worlds.field.furniture import furnish
from envs.worlds.field.ground import lay_ground
from envs.worlds.field.terraces import lay_out
from envs.worlds.horizon import place_hills
from envs.worlds.planting import greens
from envs.worlds.sky import at_dusk, daylight
from envs.worlds.terrain import place_terrain

VIEW_M = 2000.0  # the far hills are objects too


@dataclass(frozen=True)
class Field:
    world: World
    route: Route
    actors: list[Actor]


@lru_cache(maxsize=2)
def build_field(seed: int, conditions: Conditions) -> Field:
    # A stream for each part, so that changing the light, say, moves no plant.
    streams = np.random.default_rng([seed, 1]).spawn(6)
    land_rng, colour_rng, plant_rng, prop_rng, ground_rng, sky_rng = streams
    farm = lay_out(land_rng, conditions)
    terrain, green = farm.land.terrain, greens(colour_rng)
    builder = WorldBuilder(CLASS_NAMES)
    place_terrain(builder, terrain)
    place_hills(colour_rng, builder, terrain, BACKGROUND, green[0, 0] * [0.6, 0.62, 0.8])
    is_green = plant(plant_rng, builder, farm, conditions, green)
    actors = furnish(prop_rng, builder, farm, conditions)
    ground = lay_ground(ground_rng, farm, conditions, is_green, green)
    sun = np.radians(conditions.sun_elevation_deg)
    light = daylight(sky_rng, sun, conditions.cloud, conditions.visibility_m, None, haze_level=0.5)
    light = at_dusk(light, conditions.dusk)
    world = builder.build(terrain, ground, light, Weather(rain=conditions.rain), VIEW_M)
    scene = replace(world.scene, has_shadows=conditions.shadows)
    return Field(replace(world, scene=scene), farm.land.route, actors)
