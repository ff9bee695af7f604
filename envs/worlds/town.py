"""Houses and trees for a plan's lots."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from envs.sim.world import WorldBuilder, upright
from envs.worlds import foliage, undergrowth
from envs.worlds.paint import colour
from envs.worlds.planting import leaf_tints
from envs.worlds.props import buildings
from envs.worlds.streets import PAVEMENT_M, Plan
from envs.worlds.trees import Species, broadleaf


def spots_in(rng: Generator, lot: np.ndarray, per_m2: float, margin_m: float = 1.5) -> np.ndarray:
    count = rng.poisson(np.prod(lot[1] - lot[0]) * per_m2)
    return np.column_stack(
        [rng.uniform(lot[0] + margin_m, lot[1] - margin_m, (count, 2)), np.zeros(count)]
    )


def build_on(
    rng: Generator,
    builder: WorldBuilder,
    lot: np.ndarray,
    style: buildings.Style,
    storeys: int,
    label: int,
) -> None:
    extent = (lot[1] - lot[0] - 2) * rng.uniform(0.62, 0.92, 2)
    is_turned = extent[1] > extent[0]
    size = np.array(
        [
            extent.max(),
            min(extent.min(), 13 if style.is_pitched else 40),
            storeys * buildings.STOREY_M,
        ]
    )
    model = buildings.solid_house("building", label, buildings.house(rng, size, style), size)
    pose = upright(np.append(lot.mean(axis=0), 0)[None], is_turned * np.pi / 2)
    builder.place(model, pose, np.exp(rng.normal(0, 0.08) + rng.normal(0, 0.03, 3)))


def street_trees(rng: Generator, plan: Plan, share: float) -> np.ndarray:
    rows = [
        street.point(
            plan.stations(street, rng.uniform(7, 11), rng.uniform()),
            side * (street.half_m + PAVEMENT_M - 0.4),
        )
        for street in plan.streets
        for side in (-1, 1)
        if rng.uniform() < share + 0.1
    ]
    spots = np.concatenate([np.empty((0, 3)), *rows])
    return spots[rng.uniform(size=len(spots)) < 0.4 + 0.6 * share]


def plant_trees(
    rng: Generator,
    builder: WorldBuilder,
    trees: np.ndarray,
    bushes: np.ndarray,
    green: np.ndarray,
    label: int,
) -> None:
    wood = colour(rng.uniform(15, 40), 0.2, 0.3)
    bark = builder.texture(foliage.bark(rng, wood, green[0, 0], 0.5))
    masses = [builder.texture(foliage.leaf_mass(rng, each * 0.9)) for each in green[:2]]
    for variant in range(4):
        mass, some = masses[variant % 2], trees[variant::4]
        model = broadleaf(rng, Species("tree", 9, 0.18, 0.4, 3.6, bark, mass, mass, mass), label)
        # From above, only its finest crown is thick enough.
        near, far, _ = (mesh for mesh, _ in model.levels)
        model = replace(model, levels=[(near, 90.0), (far, 2000.0)])
        poses = upright(some, rng.uniform(0, 7, len(some)), rng.uniform(0.65, 1.2, len(some)))
        builder.place(model, poses, leaf_tints(rng, len(some)))
    poses = upright(bushes, rng.uniform(0, 7, len(bushes)), rng.uniform(0.7, 1.7, len(bushes)))
    builder.place(undergrowth.shrub(rng, label, *masses), poses, leaf_tints(rng, len(bushes)))
