"""Put a district together from a seed and its conditions."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.random import Generator

from envs.backend import Actor
from envs.route import Route, straight_route
from envs.sim.world import World, WorldBuilder, upright
from envs.worlds import streets, town
from envs.worlds.district import classes
from envs.worlds.district.conditions import Conditions
from envs.worlds.district.traffic import BICYCLE, PERSON, Traffic
from envs.worlds.noise import noise
from envs.worlds.paint import as_bytes
from envs.worlds.planting import greens
from envs.worlds.props import buildings, clutter
from envs.worlds.sky import at_dusk, daylight, weather_with
from envs.worlds.terrain import place_terrain

VIEW_M = 150.0
MARGIN_M = 30.0  # past each end of the patrol
MOST_SKEW = 0.6  # between the patrol and the streets, rad


@dataclass(frozen=True)
class District:
    world: World
    route: Route
    actors: list[Actor]


def _fill_lots(
    rng: Generator,
    builder: WorldBuilder,
    plan: streets.Plan,
    traffic: Traffic,
    conditions: Conditions,
    green: np.ndarray,
) -> None:
    styles = [buildings.draw_style(rng, builder, 0.5) for _ in range(5)]
    worn = as_bytes(0.75 + 0.3 * noise(rng, plan.cover.shape[:2], 40, 3, 0.7))
    trees, bushes, bays = [town.street_trees(rng, plan, conditions.trees)], [np.empty((0, 3))], []
    shares = np.append(np.array([0.42, 0.32, 0.18, 0.08]) * (1 - conditions.bare), conditions.bare)
    for lot in plan.lots:
        use = rng.choice(["building", "car park", "park", "square", "bare"], p=shares)
        if use == "building":
            plan.lay(int(rng.choice([streets.TURF, streets.PAVING])), lot)
            town.build_on(
                rng,
                builder,
                lot,
                styles[rng.integers(len(styles))],
                int(rng.integers(1, 5)),
                classes.BUILDING,
            )
        elif use == "car park":
            plan.lay(streets.TURF, lot)
            plan.lay(
                int(rng.choice([streets.PAVING, streets.ASPHALT, streets.ASPHALT])),
                np.add(lot, [[0.8], [-0.8]]),
            )
            bays.append(traffic.fill_car_park(lot))
            trees.append(town.spots_in(rng, lot, 0.003 * conditions.trees))
        elif use == "bare":
            traffic.fill_yard(lot, 0.8)
        else:
            plan.lay(*((streets.TURF, lot, worn) if use == "park" else (streets.PAVING, lot, 255)))
            trees.append(
                town.spots_in(rng, lot, (0.02 if use == "park" else 0.005) * conditions.trees)
            )
            bushes.append(town.spots_in(rng, lot, 0.02 * (use == "park")))
            crowd = town.spots_in(rng, lot, 0.003 + 0.014 * conditions.crowding)
            traffic.add({PERSON: 4, BICYCLE: 1}, crowd, rng.uniform(0, 7, len(crowd)))
    streets.mark_streets(rng, builder, plan, classes.ROAD, bays)
    tall, low = (spots[plan.is_free(spots)] for spots in map(np.concatenate, (trees, bushes)))
    town.plant_trees(rng, builder, tall, low, green, classes.TREE)
    posts = np.concatenate(
        [np.empty((0, 3)), *(s.point(plan.stations(s, 27), s.half_m + 0.3) for s in plan.streets)]
    )
    posts = posts[plan.is_free(posts)]
    builder.place(clutter.pole(rng, classes.FIXTURE), upright(posts, rng.uniform(0, 7, len(posts))))


def build_town(
    streams: Sequence[Generator],
    builder: WorldBuilder,
    plan: streets.Plan,
    conditions: Conditions,
    view_m: float,
) -> tuple[World, list[Actor]]:
    """Fill a plan, round whatever the builder holds already."""
    lot_rng, traffic_rng, colour_rng, sky_rng = streams
    green, traffic = greens(colour_rng), Traffic(traffic_rng, conditions.crowding)
    place_terrain(builder, plan.terrain)
    _fill_lots(lot_rng, builder, plan, traffic, conditions, green)
    traffic.fill_streets(plan)
    actors = traffic.place(builder, plan)
    labels = [classes.OPEN_GROUND, classes.OPEN_GROUND, classes.PAVEMENT, classes.ROAD]
    ground = plan.ground(colour_rng, green[2], labels, conditions.rain)
    sun = np.radians(conditions.sun_elevation_deg)
    light = daylight(
        sky_rng, sun, conditions.cloud, conditions.visibility_m, green[0, 0], haze_level=0.4
    )
    weather = weather_with(sky_rng, conditions.wind_mps, conditions.rain)
    return builder.build(
        plan.terrain, ground, at_dusk(light, conditions.dusk), weather, view_m
    ), actors


@lru_cache(maxsize=2)
def build_district(seed: int, conditions: Conditions) -> District:
    plan_rng, *streams = np.random.default_rng([seed, 1]).spawn(5)
    heading = plan_rng.uniform(-MOST_SKEW, MOST_SKEW)
    along = np.array([np.cos(heading), np.sin(heading), 0])
    size_m = (
        np.abs(along[:2]) * (conditions.length_m + 2 * MARGIN_M)
        + np.abs(along[1::-1]) * conditions.breadth_m
    )
    plan = streets.Plan(plan_rng, size_m, (38, 62))
    world, actors = build_town(streams, WorldBuilder(classes.CLASS_NAMES), plan, conditions, VIEW_M)
    route = straight_route(-along * conditions.length_m / 2, heading, conditions.length_m)
    return District(world, route, actors)
