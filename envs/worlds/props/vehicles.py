"""Road vehicles and roadworks. Bodies are pale, so that each copy's tint paints it."""

import numpy as np
from numpy.random import Generator

from envs.sim.render.mesh import Mesh
from envs.sim.render.scene import Model
from envs.sim.world import painted
from envs.worlds.paint import colour
from envs.worlds.props.parts import any_colour, assembled, blob, block, limb, loft

FAR_M = 500.0
BODY, GLASS, RUBBER = np.array([222.0] * 3), np.array([40.0, 46, 54]), np.array([30.0] * 3)


def paintwork(rng: Generator, count: int) -> np.ndarray:
    """Tints. Most vehicles are white, grey or black."""
    greys = rng.choice([1.0, 0.95, 0.72, 0.5, 0.3, 0.2], (count, 1)) * np.exp(
        rng.normal(0, 0.025, (count, 3))
    )
    hues = rng.choice([0, 5, 215, 225, 205, 140, 45, 25], count) + rng.normal(0, 8, count)
    bright = [colour(hue, rng.uniform(0.35, 0.8), rng.uniform(0.35, 0.9)) / 255 for hue in hues]
    return np.where(rng.uniform(size=(count, 1)) < 0.62, greys, np.reshape(bright, (-1, 3)))


def _outline(front: float, back: float, half: float, z: float, bevel: float) -> list[list[float]]:
    side = [
        [front, half - bevel],
        [front - bevel, half],
        [back + bevel, half],
        [back, half - bevel],
    ]
    return [[x, y, z] for x, y in side] + [[x, -y, z] for x, y in side[::-1]]


def _lower_body(front: float, back: float, half: float, top: float) -> list[Mesh]:
    rings = [
        _outline(front - inset, back + inset, half - inset / 2, z, 0.3)
        for inset, z in ((0.05, 0.25), (0, top - 0.2), (0.15, top))
    ]
    axles = np.array([front - 0.85, back + 0.9])
    wheels = [
        limb([[x, side * (half - 0.22), 0.32], [x, side * (half + 0.01), 0.32]], 0.32, RUBBER, 6)
        for x in axles
        for side in (-1, 1)
    ]
    return [loft(rings, BODY), *wheels]


def _cabin(
    ends: tuple[float, float], rakes: tuple[float, float], half: float, heights: tuple[float, float]
) -> Mesh:
    """Glass all round, under a painted roof."""
    low = _outline(*ends, half - 0.08, heights[0], 0.15)
    high = _outline(ends[0] - rakes[0], ends[1] + rakes[1], half - 0.25, heights[1], 0.12)
    mesh = loft([low, high], BODY)
    is_painted = (mesh.normal[:, 2] < -0.97) | (np.abs(mesh.normal[:, :2]).min(axis=1) > 0.3)
    return painted(mesh, np.where(is_painted[:, None], BODY, GLASS))


def _model(rng: Generator, name: str, label: int, parts: list[Mesh]) -> Model:
    return Model(name, label, [(assembled(rng, parts, 0.03), FAR_M)])


def car(rng: Generator, label: int) -> Model:
    """From a saloon to a people carrier, which is nearly a van."""
    end, half, boxiness = rng.uniform(1.85, 2.45), rng.uniform(0.83, 0.95), rng.uniform()
    waist, roof = 0.85 + 0.15 * boxiness, 1.4 + 0.35 * boxiness
    boot = 0.6 if boxiness < 0.45 else 0.12
    ends = end - rng.uniform(0.95, 1.25) + 0.35 * boxiness, boot - end
    parts = [
        *_lower_body(end, -end, half, waist),
        _cabin(ends, (0.75, 0.7 - 0.45 * boxiness), half, (waist, roof)),
    ]
    if rng.uniform() < 0.3:
        parts.append(block([-0.45, -0.35, roof], [0.05, 0.35, roof + 0.02], GLASS))
    return _model(rng, "car", label, parts)


def van(rng: Generator, label: int) -> Model:
    end, half, roof = rng.uniform(2.1, 2.9), rng.uniform(0.88, 1.02), rng.uniform(1.75, 2.4)
    nose = end - rng.uniform(0.4, 0.85)
    parts = [
        *_lower_body(end, -end, half, 1.05),
        _cabin((nose, 0.1 - end), (0.65, 0.12), half, (1.05, roof)),
    ]
    if rng.uniform() < 0.55:
        parts.append(
            block([0.02 - end, 0.04 - half, 1], [nose - 1.3, half - 0.04, roof + 0.02], BODY)
        )
    if rng.uniform() < 0.5:
        parts += [
            block([0.4 - end, y - 0.03, roof], [nose - 1.5, y + 0.03, roof + 0.06], BODY * 0.7)
            for y in (-0.4, 0, 0.4)
        ]
    return _model(rng, "van", label, parts)


def truck(rng: Generator, label: int) -> Model:
    """From a pick-up, through a light box lorry that is nearly a van, to a heavy one."""
    bulk = rng.uniform() ** 1.5
    end, half, roof = 2.45 + 2.1 * bulk, 0.92 + 0.32 * bulk, 1.8 + 0.9 * bulk
    cab = end - rng.uniform(1.7, 2.3)
    nose = end - 0.1 - 0.6 * (bulk < 0.15)
    parts = [
        *_lower_body(end, -end, half, 1.0),
        _cabin((nose, cab), (0.45, 0.08), half, (1.0, roof)),
    ]
    load = BODY if rng.uniform() < 0.4 else any_colour(rng)
    if rng.uniform() < 0.5:
        parts.append(
            block(
                [-end, -half - 0.04, 1],
                [cab - 0.1, half + 0.04, roof + rng.uniform(0.1, 0.7)],
                load,
            )
        )
    else:
        parts.append(block([0.1 - end, 0.1 - half, 1], [cab - 0.2, half - 0.1, 1.05], load * 0.45))
        parts += [
            block([-end, y - 0.05, 1], [cab - 0.1, y + 0.05, 1.45], load) for y in (-half, half)
        ]
        if rng.uniform() < 0.6:
            parts.append(
                blob(
                    [(cab - end) / 2, 0, 1.1],
                    [(cab + end) * 0.4, half * 0.8, 0.5],
                    any_colour(rng, 0.8),
                )
            )
    return _model(rng, "truck", label, parts)


def bus(rng: Generator, label: int) -> Model:
    bulk = rng.uniform() ** 0.7
    end, half, roof = 3.2 + 2.6 * bulk, 1.05 + 0.22 * bulk, 2.6 + 0.5 * bulk
    parts = [
        *_lower_body(end, -end, half, 1.4),
        _cabin((end - 0.1, 0.1 - end), (0.25, 0.1), half + 0.1, (1.4, roof)),
    ]
    for x in np.linspace(-0.6, 0.55, int(2 + 2.5 * bulk)) * end:  # hatches and air conditioners
        reach = rng.uniform(0.3, 0.7)
        parts.append(
            block(
                [x - reach, -reach, roof],
                [x + reach, reach, roof + 0.15],
                BODY * rng.uniform(0.55, 1.1),
            )
        )
    return _model(rng, "bus", label, parts)


def bicycle(rng: Generator, label: int) -> Model:
    frame = any_colour(rng) * 0.8
    parts = [limb([[x, -0.04, 0.34], [x, 0.04, 0.34]], 0.34, RUBBER, 8) for x in (-0.55, 0.55)]
    parts += [
        limb([[-0.55, 0, 0.45], [-0.2, 0, 0.85], [0.45, 0, 0.9]], 0.06, frame, 4),
        limb([[0.45, -0.3, 1.02], [0.45, 0.3, 1.02]], 0.035, RUBBER, 4),
        block([-0.4, -0.1, 0.88], [-0.1, 0.1, 0.96], RUBBER),
    ]
    if rng.uniform() < 0.7:
        shirt = any_colour(rng, 0.3)
        parts += [
            limb([[-0.25, 0, 0.9], [0.05, 0, 1.45]], [0.18, 0.2], shirt, 6),
            blob([0.14, 0, 1.6], 0.11, any_colour(rng, 0.8) * 0.4, 3),
            *(limb([[0.05, y, 1.4], [0.45, y * 1.2, 1.03]], 0.05, shirt, 4) for y in (-0.21, 0.21)),
            *(
                limb([[-0.2, y, 0.9], [0.1, y, 0.7], [0, y, 0.3]], 0.07, RUBBER * 1.6, 4)
                for y in (-0.14, 0.14)
            ),
        ]
    return _model(rng, "bicycle", label, parts)


def roadworks(rng: Generator, label: int) -> Model:
    """A striped barrier, a concrete block or a skip."""
    kind, end = int(rng.integers(3)), rng.uniform(0.6, 1.1)
    bright = colour(rng.choice([0, 20, 50]), 0.8, 0.85)
    if kind == 0:
        cuts = np.linspace(-end, end, 6)
        parts = [
            block([cuts[n], -0.22, 0], [cuts[n + 1], 0.22, 0.85], (bright, BODY)[n % 2])
            for n in range(5)
        ]
    elif kind == 1:
        parts = [
            loft(
                [_outline(end, -end, 0.4, 0, 0.02), _outline(end, -end, 0.15, 0.8, 0.02)],
                BODY * 0.75,
            )
        ]
    else:
        parts = [
            loft(
                [_outline(end, -end, 0.6, 0, 0.02), _outline(end + 0.4, -end - 0.4, 0.75, 1, 0.02)],
                bright * 0.8,
            ),
            blob([0, 0, 0.95], [end + 0.2, 0.6, 0.25], any_colour(rng, 0.9) * 0.7),
        ]
    return _model(rng, ("barrier", "block", "skip")[kind], label, parts)
