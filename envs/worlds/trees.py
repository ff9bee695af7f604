"""Trees, each at three levels of detail. Further levels have fewer, larger cards."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from envs.sim.render.mesh import Mesh, join
from envs.sim.render.scene import Model
from envs.sim.render.shapes import UP, cards, directions, tubes

FAR_M = 2000.0


@dataclass(frozen=True)
class Species:
    name: str
    height_m: float
    girth_m: float  # the trunk's radius
    crown_from: float  # as a share of the height
    crown_m: float  # the crown's radius
    bark: int  # textures, from here on
    near_leaves: int
    far_leaves: int
    dead_wood: int


def _trunk(rng: Generator, species: Species, sway: float) -> tuple[np.ndarray, np.ndarray]:
    """The trunk's path and radii, from below the ground, through its flared foot, to its tip."""
    height = np.array([-0.6, 0.45, *(np.array([0.14, 0.3, 0.55, 1.0]) * species.height_m)])
    drift = rng.normal(0, sway, (6, 3)) * [1, 1, 0] * np.diff(height, prepend=-0.6)[:, None]
    radii = species.girth_m * np.array([1.7, 1.05, 0.92, 0.8, 0.6, 0.08])
    return height[:, None] * UP + drift.cumsum(axis=0), radii


def _on_trunk(path: np.ndarray, height: np.ndarray) -> np.ndarray:
    return np.column_stack([np.interp(height, -path[:, 2], path[:, axis]) for axis in range(3)])


def _assemble(
    species: Species, label: int, path: np.ndarray, radii: np.ndarray, crowns: list[Mesh]
) -> Model:
    levels = []
    reaches = np.array([1.15, 2.3]) * species.height_m
    details = ((8, [0, 1, 2, 3, 4, 5]), (5, [0, 2, 4, 5]), (3, [0, 4]))
    for (sides, rings), crown, reach in zip(details, crowns, [*reaches, FAR_M], strict=True):
        slimmed = np.minimum(radii, species.girth_m * (1.7 if sides == 8 else 1.2))
        trunk = tubes(path[None, rings], slimmed[None, rings], sides, species.bark)
        trunk = trunk.lit(0.58 + 0.27 * trunk.normal[:, 0])
        levels.append((join([trunk, crown]), reach))
    ends = [1, 3, 5]
    capsules = np.column_stack([path[[0, *ends[1:-1]]], path[ends[1:]], radii[ends[:-1]]])
    return Model(species.name, label, levels, capsules)


def _dead_wood(rng: Generator, species: Species, path: np.ndarray, count: int) -> Mesh:
    """Twigs that the shade has killed, below the crown."""
    height = rng.uniform(0.3, 1, count) * species.crown_from * species.height_m
    length = rng.uniform(0.4, 0.8, count) * species.crown_m
    reach = directions(rng.uniform(0, 7, count), rng.normal(0, 0.3, count)) * length[:, None]
    roll = rng.normal(0, 1, count)
    return cards(_on_trunk(path, height), reach, length * 0.8, roll, species.dead_wood, 0.7)


def conifer(rng: Generator, species: Species, label: int) -> Model:
    path, radii = _trunk(rng, species, 0.012)
    crowns = []
    for count, breadth in ((84, 0.8), (34, 1.25), (15, 1.9)):
        share = (np.arange(count) + rng.uniform(size=count)) / count
        height = (species.crown_from + (1 - species.crown_from) * share) * species.height_m
        length = species.crown_m * (1.1 - 0.85 * share) * rng.uniform(0.8, 1.2, count)
        droop = rng.normal(-0.2 - 0.25 * breadth, 0.15, count) + 0.3 * share
        reach = directions(np.arange(count) * 2.4, droop) * (length * breadth**0.4)[:, None]
        roots = _on_trunk(path, height)
        roll = rng.normal(0, 0.45 * breadth, count)
        leaves = species.near_leaves if count > 50 else species.far_leaves
        crowns.append(
            cards(
                roots,
                reach,
                length * breadth,
                roll,
                leaves,
                rng.uniform(0.4, 0.8, count) + 0.3 * share,
            )
        )
    if species.crown_from > 0.2:
        crowns[0] = join([_dead_wood(rng, species, path, 8), crowns[0]])
    return _assemble(species, label, path, radii, crowns)


def broadleaf(rng: Generator, species: Species, label: int) -> Model:
    path, radii = _trunk(rng, species, 0.045)
    limbs = 9
    share = (np.arange(limbs) + rng.uniform(size=limbs)) / limbs
    height = (species.crown_from + (0.85 - species.crown_from) * share) * species.height_m
    length = species.crown_m * (1.15 - 0.4 * share) * rng.uniform(0.8, 1.2, limbs)
    roots = _on_trunk(path, height)
    reach = directions(np.arange(limbs) * 2.4, 0.25 + 0.8 * share) * length[:, None]
    elbows = roots + reach * 0.5 + rng.normal(0, 0.07, (limbs, 3)) * length[:, None]
    thickness = species.girth_m * np.outer(1 - 0.5 * share, [0.42, 0.24, 0.05])
    wood = tubes(np.stack([roots, elbows, roots + reach], axis=1), thickness, 3, species.bark)

    crowns = []
    for each, size, texture in (
        (10, 0.55, species.near_leaves),
        (3, 1.0, species.far_leaves),
        (1, 1.7, species.far_leaves),
    ):
        limb = np.repeat(np.arange(limbs), each)
        side = size * species.crown_m * rng.uniform(0.8, 1.2, len(limb))
        out = rng.uniform(0.55, 1.05, (len(limb), 1))
        scatter = rng.normal(0, 0.018 * each * species.crown_m, (len(limb), 3))
        centres = roots[limb] + reach[limb] * out + scatter
        azimuth = limb * 2.4 + rng.normal(0, 0.9, len(limb))
        growth = directions(azimuth, rng.normal(0.55 * size, 0.5, len(limb))) * side[:, None]
        roll = rng.normal(0, 0.8, len(limb))
        ambient = rng.uniform(0.45, 0.9, len(limb)) + 0.3 * share[limb]
        crowns.append(cards(centres - growth / 2, growth, side, roll, texture, ambient))
    crowns[0] = join([wood.lit(np.array(0.55)), crowns[0]])
    return _assemble(species, label, path, radii, crowns)
