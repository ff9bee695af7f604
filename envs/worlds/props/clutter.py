"""Poles, and the things that people leave lying about."""

import numpy as np
from numpy.random import Generator

from envs.sim.render.scene import Model
from envs.worlds.paint import colour
from envs.worlds.props.parts import any_colour, assembled, blob, block, limb

FAR_M = 400.0


def _post(height_m: float, radius_m: float) -> np.ndarray:
    return np.array([[0, 0, 0, 0, 0, -height_m, radius_m]])


def pole(rng: Generator, label: int) -> Model:
    """It carries power lines, or a sign."""
    grey = colour(rng.uniform(20, 50), rng.uniform(0, 0.15), rng.uniform(0.4, 0.72))
    if rng.uniform() < 0.3:
        parts = [
            limb([[0, 0, -0.5], [0, 0, 2.2]], 0.045, grey),
            block([-0.07, -0.35, 1.6], [-0.04, 0.35, 2.15], any_colour(rng, 0.3)),
        ]
        return Model("signpost", label, [(assembled(rng, parts), FAR_M)], _post(2.2, 0.05))
    height, radius = rng.uniform(6, 8.5), rng.uniform(0.11, 0.15)
    parts = [
        limb(
            [[0, 0, z] for z in (-0.5, 1, 2.5, height)],
            radius * np.array([1, 1, 0.9, 0.65]),
            grey,
            9,
        ),
        block([-0.04, -0.7, height - 0.5], [0.04, 0.7, height - 0.42], grey * 0.6),
    ]
    return Model("pole", label, [(assembled(rng, parts), FAR_M)], _post(height, radius))


def handcart(rng: Generator, label: int) -> Model:
    body, height = any_colour(rng, 0.25), rng.uniform(0.55, 0.75)
    parts = [block([-0.45, -0.27, 0.25], [0.45, 0.27, height], body)]
    for side in (-1, 1):
        wheel = [[-0.05, side * 0.28, 0.22], [-0.05, side * 0.35, 0.22]]
        parts += [
            limb(wheel, 0.22, [34, 33, 33], 10),
            limb(
                [[0.4, side * 0.24, height - 0.1], [0.8, side * 0.24, height + 0.1]],
                0.02,
                body / 2,
                4,
            ),
            limb([[0.4, side * 0.24, 0.3], [0.42, side * 0.24, 0]], 0.02, body / 2, 4),
            blob([side * 0.2, 0, height], [0.26, 0.24, 0.16], any_colour(rng, 0.7)),
        ]
    solid = np.array([[-0.3, 0, -0.4, 0.3, 0, -0.4, 0.3]])
    return Model("handcart", label, [(assembled(rng, parts), FAR_M)], solid)


def litter(rng: Generator, label: int) -> Model:
    """A barrel, crates, sacks or a stack of bricks, about 0.8 m across."""
    kind, paint = int(rng.integers(4)), any_colour(rng, 0.3)
    if kind == 0:
        hoops = np.linspace(-0.1, 0.85, 6)
        parts = [limb([[0, 0, z] for z in hoops], [0.28, 0.3, 0.28] * 2, paint, 10)]
    elif kind == 1:
        parts = [block([-0.35, -0.25, -0.1], [0.35, 0.25, 0.35], paint)]
        parts.append(block([-0.25, -0.28, 0.36], [0.3, 0.2, 0.68], any_colour(rng, 0.3)))
    elif kind == 2:
        spots = [[0, -0.2, 0.1], [0, 0.2, 0.1], [0.05, 0, 0.34]]
        parts = [blob(spot, [0.38, 0.23, 0.16], paint * 0.35 + 130) for spot in spots]
    else:
        parts = [
            block(
                [-0.4, y, z],
                [0.4, y + 0.24, z + 0.11],
                np.array([150, 78, 56]) * rng.normal(1, 0.1),
            )
            for z in np.arange(-0.12, 0.5, 0.12)
            for y in (-0.25, 0.0)
        ]
    name = ("barrel", "crates", "sacks", "bricks")[kind]
    return Model(name, label, [(assembled(rng, parts), FAR_M)], _post(0.4, 0.3))
