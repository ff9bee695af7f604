"""What grows and lies between the trees."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from envs.sim.render.mesh import Mesh, join
from envs.sim.render.scene import Model
from envs.sim.render.shapes import UP, cards, directions, lump, tubes


def _spots(rng: Generator, count: int, radius: float) -> np.ndarray:
    return directions(rng.uniform(0, 7, count), 0) * radius * rng.uniform(0.1, 1, (count, 1))


def _part(mesh: Mesh, low: float, high: float) -> Mesh:
    """Show only the stretch of the texture from `low` to `high`, counted from its root."""
    return replace(mesh, uv=mesh.uv * [1, high - low] + [0, 1 - high])


def fern(rng: Generator, label: int, frond: int) -> Model:
    """Fronds rise from a crown and arch over."""
    count = 10
    azimuth = np.arange(count) * 2.4 + rng.normal(0, 0.3, count)
    rise = rng.uniform(0.55, 1.25, count)
    length = rng.uniform(0.65, 1.0, (count, 1))
    roots = np.zeros((count, 3))
    roll = rng.normal(0, 0.3, count)
    width = length[:, 0] * 0.3
    lower = directions(azimuth, rise) * length / 2
    upper = directions(azimuth, rise - 0.95) * length / 2
    ambient = rng.uniform(0.45, 1.1, count)
    near = join([
        _part(cards(lower, upper, width, roll, frond, ambient), 0.5, 1),
        _part(cards(roots, lower, width, roll, frond, ambient * 0.55), 0, 0.5),
    ])  # fmt: skip
    far = cards(roots, lower + upper, width * 1.4, roll * 2, frond, ambient * 0.85)[:6]
    return Model("fern", label, [(near, 9.0), (far, 30.0)])


def grass(rng: Generator, label: int, tuft: int) -> Model:
    count = 6
    height = rng.uniform(0.25, 0.5, (count, 1))
    reach = directions(rng.uniform(0, 7, count), rng.normal(1.3, 0.15, count)) * height
    tufts = cards(
        _spots(rng, count, 0.4), reach, height * 1.7, 0, tuft, rng.uniform(0.7, 1.1, count)
    )
    return Model("grass", label, [(tufts, 9.0), (tufts[:3], 24.0)])


def herbs(rng: Generator, label: int, rosettes: int) -> Model:
    count = 8
    height = np.linspace(0.42, 0.05, count)[:, None]
    side = rng.uniform(0.5, 0.75, (count, 1))
    reach = directions(rng.uniform(0, 7, count), rng.normal(0.45, 0.25, count)) * side
    roots = _spots(rng, count, 0.35) + height * UP - reach / 2
    leaves = cards(
        roots, reach, side, rng.normal(0, 0.35, count), rosettes, 0.25 + height[:, 0] * 1.8
    )
    return Model("herbs", label, [(leaves, 10.0), (leaves[::2], 28.0)])


def shrub(rng: Generator, label: int, near_leaves: int, far_leaves: int) -> Model:
    levels = []
    for count, size, texture, reach_m in ((16, 1.0, near_leaves, 16.0), (4, 1.6, far_leaves, 60.0)):
        side = size * rng.uniform(0.75, 1.2, (count, 1))
        reach = (
            directions(np.arange(count) * 2.4, rng.uniform(0.3 + 0.4 * size, 1.45, count)) * side
        )
        lift = rng.uniform(0, 0.65, (count, 1)) if count > 4 else np.full((count, 1), -0.1)
        roots = _spots(rng, count, 0.3) + lift * UP
        roll = rng.normal(0, 0.6, count)
        levels.append(
            (
                cards(
                    roots,
                    reach,
                    side,
                    roll,
                    texture,
                    rng.uniform(0.45, 1, count) + 0.3 * lift[:, 0],
                ),
                reach_m,
            )
        )
    return Model("shrub", label, levels)


def stone(rng: Generator, label: int, texture: int) -> Model:
    radii = rng.uniform(0.7, 1.1, 3) * [0.5, 0.5, 0.33]
    seed = rng.integers(2**32)
    near, far = (lump(np.random.default_rng(seed), radii, rings, texture, 0.45) for rings in (5, 3))
    solid = np.array([[0, 0, 0, 0, 0, 0, radii[2]]])
    return Model("stone", label, [(near, 30.0), (far, 90.0)], solid)


def log(rng: Generator, label: int, bark: int, radius: float) -> Model:
    """A fallen trunk or branch, 4 m long."""
    path = np.outer([-2, -1.99, -0.6, 0.7, 1.99, 2], [1, 0, 0]) + UP * radius * 0.6
    path[2:4] += rng.normal(0, (0, 0.14, 0.05), (2, 3))
    radii = radius * np.array([[0, 1.1, 1, 0.9, 0.7, 0]])
    near = tubes(path[None], radii, 6, bark)
    far = tubes(path[None, [1, 4]], radii[:, [1, 4]], 3, bark)
    levels = [(near.lit(0.7 - 0.3 * near.normal[:, 2]), 14.0), (far, 20 + 200 * radius)]
    return Model("log", label, levels, np.array([[*path[0], *path[-1], radius]]))
