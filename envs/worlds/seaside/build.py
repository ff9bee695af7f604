"""Put a seaside district together from a seed and its conditions."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.random import Generator

from envs.route import RUN_OUT_M, Route, route_through
from envs.scene_file import Landmark
from envs.sim.render.mesh import faces
from envs.sim.render.scene import Model
from envs.sim.render.shapes import triangulated
from envs.sim.world import TEXTURE_SIZE as SIZE
from envs.sim.world import World, WorldBuilder, upright
from envs.worlds import streets
from envs.worlds.district.build import build_town
from envs.worlds.district.classes import OPEN_GROUND
from envs.worlds.noise import noise, ramp
from envs.worlds.paint import colour, opaque
from envs.worlds.seaside.conditions import Conditions
from envs.worlds.seaside.landmarks import CLASS_NAMES, LANDMARKS, SEA, landmark, lookalike

VIEW_M, FAR_M, TILE_M = 600.0, 1200.0, 100.0
MARGIN_M, BEACH_M = 40.0, 14.0
CORRIDOR_M = 4.0  # a flight that leaves it has left the route
LANDMARK_EVERY_M = 30.0
SQUARE_M = 7.0  # how far an open place reaches round a landmark


@dataclass(frozen=True)
class Seaside:
    world: World
    route: Route
    landmarks: list[Landmark]


def _wander(rng: Generator, length_m: float) -> Route:
    """Northwards, with bends."""
    north = np.arange(0, length_m + 2 * RUN_OUT_M, 0.5) - length_m / 2
    waves = np.sin(north[:, None] / rng.uniform([22, 45], [32, 70]) + rng.uniform(0, 7, 2))
    points = np.column_stack([north, waves @ [9, 12], 0 * north])
    return route_through(points, np.full(len(north), CORRIDOR_M))._replace(
        start_m=0.0, length_m=length_m
    )


def _sheet(
    builder: WorldBuilder, name: str, label: int, corner: np.ndarray, side: int, image: np.ndarray
) -> None:
    """Level tiles, from a line along the shore out to one side."""
    square = np.dstack([*np.meshgrid([-0.5, 0.5], [-0.5, 0.5], indexing="ij"), np.zeros((2, 2))])
    corners = triangulated(square)
    mesh = faces(corners * TILE_M, builder.texture(opaque(image)), corners[..., :2] * 2 + 9)
    steps = np.arange(0.5, FAR_M / TILE_M)
    places = np.reshape(np.meshgrid([*-steps, *steps], side * steps, 0.0), (3, -1)).T * TILE_M
    builder.place(Model(name, label, [(mesh, 1e9)]), upright(places + corner))


def _surround(rng: Generator, builder: WorldBuilder, plan: streets.Plan) -> None:
    """A beach and the sea to the east, and fields on the other sides."""
    shore_m = plan.half_m[1] - 3
    plan.reserve(np.array([[-FAR_M, shore_m - BEACH_M], [FAR_M, FAR_M]]), None)
    swell = noise(rng, (SIZE, SIZE), (26, 6), 4, 0.7)
    water = colour(rng.uniform(185, 215), rng.uniform(0.35, 0.6), rng.uniform(0.3, 0.45))
    _sheet(
        builder,
        "sea",
        SEA,
        np.array([0, shore_m, -0.05]),
        1,
        water * (1 + 0.07 * swell[..., None]) + 110 * ramp(swell, 2, 3)[..., None],
    )
    fields = (
        colour(rng.uniform(60, 100), 0.35, 0.36)
        * (1 + 0.1 * noise(rng, (SIZE, SIZE), 40, 5, 0.7))[..., None]
    )
    _sheet(builder, "fields", OPEN_GROUND, np.array([0, shore_m, 0.3]), -1, fields)


def _place_landmarks(
    rng: Generator, builder: WorldBuilder, plan: streets.Plan, route: Route, lookalikes: float
) -> list[Landmark]:
    """One of each kind at most, so a long route has them further apart, and a short one fewer."""
    count = int(np.clip(route.length_m / LANDMARK_EVERY_M, 2, len(LANDMARKS)))
    along = 18 + (np.arange(count) + rng.uniform(-0.15, 0.15, count)) * max(
        route.length_m / count, 18
    )
    spots = route.beside(along.clip(max=route.length_m), rng.uniform(-7, 7, count)) + np.outer(
        (along - route.length_m).clip(0), [1, 0, 0]
    )
    models = [landmark(rng, name) for name in rng.permutation(LANDMARKS)[:count].tolist()]
    for _ in range(round(count * lookalikes)):
        spot = route.beside(rng.uniform(0, route.length_m), rng.uniform(-24, 24))
        if np.linalg.norm(spots - spot, axis=1).min() > 11:
            models, spots = [*models, lookalike(rng)], np.vstack([spots, spot])
    placed = []
    for model, spot in zip(models, spots, strict=True):
        size = np.ptp(model.levels[0][0].corners.reshape(-1, 3), axis=0)
        reach = size[0] / 2 + rng.uniform(0.3, 1) * SQUARE_M / 2
        plan.reserve(
            spot[:2] + np.array([[-reach], [reach]]),
            int(rng.choice([streets.TURF, streets.PAVING])),
        )
        builder.place(model, upright(spot[None]))
        north, east, down, *sides = np.round([*spot - [0, 0, size[2] / 2], *size], 4).tolist()
        placed.append(Landmark(model.name, (north, east, down), tuple(sides)))
    return placed[:count]


@lru_cache(maxsize=2)
def build_seaside(seed: int, conditions: Conditions) -> Seaside:
    plan_rng, landmark_rng, shore_rng, town_rng = np.random.default_rng([seed, 5]).spawn(4)
    plan = streets.Plan(
        plan_rng, np.array([conditions.length_m + 2 * MARGIN_M, conditions.breadth_m]), (38, 62)
    )
    builder, route = WorldBuilder(CLASS_NAMES), _wander(plan_rng, conditions.length_m)
    _surround(shore_rng, builder, plan)
    landmarks = _place_landmarks(landmark_rng, builder, plan, route, conditions.lookalikes)
    world, _ = build_town(town_rng.spawn(4), builder, plan, conditions, VIEW_M)
    return Seaside(world, route, landmarks)
