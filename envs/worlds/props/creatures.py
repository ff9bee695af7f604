"""People and livestock."""

import numpy as np
from numpy.random import Generator

from envs.sim.render.scene import Model
from envs.worlds.paint import colour
from envs.worlds.props.parts import any_colour, assembled, blob, limb

FAR_M = 400.0


def person(rng: Generator, label: int, sides: int = 7) -> Model:
    """In mid-stride. Fewer `sides` serve for one who is only seen from afar."""
    shirt, trousers = any_colour(rng, 0.3), any_colour(rng, 0.65) * 0.65
    skin = colour(rng.uniform(18, 30), rng.uniform(0.3, 0.5), rng.uniform(0.35, 0.8))
    stride, rings = rng.uniform(0.03, 0.27), sides - 2
    torso = limb(
        [[0, 0, z] for z in (0.85, 1.1, 1.38, 1.47)], [0.18, 0.17, 0.2, 0.09], shirt, sides
    )
    parts = [
        torso.moved(0, np.array([0.72, 1, 1])),
        blob([0.02, 0, 1.58], [0.1, 0.085, 0.12], skin, rings),
        blob([-0.01, 0, 1.62], [0.105, 0.093, 0.1], any_colour(rng, 1) * 0.3, rings),
    ]
    for side in (-1, 1):
        step = side * stride
        leg = [[0, 0.09, 0.9], [step / 2 + 0.04, 0.1, 0.5], [step, 0.1, 0.06]]
        arm = [[0, 0.21, 1.41], [-step / 2, 0.25, 1.12], [0.07 - step * 0.8, 0.25, 0.86]]
        leg_at, arm_at = np.multiply([leg, arm], [1, side, 1])
        parts += [
            limb(leg_at, [0.1, 0.072, 0.055], trousers, sides),
            limb(arm_at[:2], [0.058, 0.048], shirt, sides),
            limb(arm_at[1:], [0.044, 0.035], skin if stride > 0.15 else shirt, sides),
            blob([step + 0.05, side * 0.1, 0.04], [0.13, 0.055, 0.05], [40, 36, 34], 3),
        ]
    if rng.uniform() < 0.35:
        parts.append(limb([[0, 0, 1.65], [0, 0, 1.77]], [0.23, 0.01], [176, 156, 104], 10))
    if rng.uniform() < 0.3:
        parts.append(limb([[-0.27, 0, 0.95], [-0.3, 0, 1.42]], [0.13, 0.19], [138, 108, 62]))
    mesh = assembled(rng, parts).moved(0, rng.uniform(0.9, 1.08))
    return Model("person", label, [(mesh, FAR_M)], np.array([[0, 0, -0.25, 0, 0, -1.5, 0.22]]))


def livestock(rng: Generator, label: int) -> Model:
    """Cattle, a goat or a pig."""
    kind = int(rng.integers(3))
    name = ("cattle", "goat", "pig")[kind]
    # Half the body's length, its radius, the belly's height, and how high the head is carried.
    half, girth, belly, head = (
        (0.68, 0.35, 0.5, 1.0),
        (0.38, 0.18, 0.4, 0.88),
        (0.45, 0.25, 0.2, 0.4),
    )[kind]
    coats = [[52, 48, 47], [128, 80, 44], [205, 198, 184], [92, 86, 84], [196, 150, 134]]
    coat = np.array(coats[rng.integers(4 + (kind == 2))]) * rng.uniform(0.8, 1.15)
    middle = belly + girth
    head *= rng.uniform(0.7, 1.05)
    spine = [[x * half, 0, middle] for x in (-1.1, -0.85, 0, 0.75, 1.05)]
    poll = np.array([half + 0.9 * girth, 0, head])
    parts = [
        limb(spine, np.array([0.45, 0.92, 1.05, 0.95, 0.55]) * girth, coat, 9),
        limb(np.array([spine[3], poll]), [0.7 * girth, 0.42 * girth], coat),
        limb(
            [poll - [0.05, 0, 0], poll + np.array([1, 0, -0.5]) * girth],
            [girth / 2.2, girth / 4],
            coat * 0.85,
        ),
        limb([spine[0], [-1.25 * half, 0, belly * 0.9]], [0.03, 0.02], coat * 0.7, 4),
    ]
    for side in (-1, 1):
        horn = (
            poll
            + np.array([[0, 0.3, 0.3], [-0.1, 0.7, 0.55], [-0.4, 0.65, 0.9]]) * [1, side, 1] * girth
        )
        parts.append(limb(horn[: 2 if kind == 2 else 3], girth / 10, coat * 0.4 + 50, 4))
        for x in (-0.75 * half, 0.7 * half):
            step, y = rng.uniform(-0.2, 0.2) * belly, side * girth / 2
            leg = [[x, y, middle], [x + step, y, belly * 0.6], [x + step, y, 0]]
            parts.append(limb(leg, np.array([0.42, 0.19, 0.15]) * girth, coat * 0.9, 6))
    if rng.uniform() < 0.3:
        patch = [rng.uniform(-0.4, 0.4) * half, 0, middle]
        parts.append(blob(patch, [0.7 * half, 1.15 * girth, 1.15 * girth], coats[rng.integers(3)]))
    body = np.array([[-half, 0, -middle, half, 0, -middle, girth]])
    mesh = assembled(rng, parts, 0.1).moved([-0.6 * girth, 0, 0])
    return Model(name, label, [(mesh, FAR_M)], body)
