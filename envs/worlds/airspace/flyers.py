"""A tanker, a receiver and birds, each about its own middle. Both aircraft are painted alike."""

import numpy as np
from numpy.random import Generator

from envs.sim.render.mesh import Mesh
from envs.sim.render.scene import Model
from envs.worlds.props.parts import any_colour, assembled, blob, limb, loft

CLASS_NAMES = ("sky", "ground", "tree", "hills", "bird", "tanker", "receiver")
GROUND, TREE, HILLS, BIRD, TANKER, RECEIVER = range(1, 7)
AIRCRAFT_LABELS = (TANKER, RECEIVER)
FAR_M = 3000.0
CANOPY = (45, 55, 70)

Chord = tuple[float, float, float, float]  # its leading edge, forward, right and up; and its length


def _surface(root: Chord, tip: Chord, thickness: float, rgb: np.ndarray) -> list[Mesh]:
    """A wing or a fin, and its mirror image."""
    span = np.subtract(tip[1:3], root[1:3])
    across = np.array([0, -span[1], span[0]]) / np.hypot(*span) * thickness / 2
    outline = np.array([[0, 0], [-0.3, 1], [-1, 0], [-0.3, -1]])
    sections = np.array(
        [
            chord[:3] + outline[:, :1] * [chord[3], 0, 0] + outline[:, 1:] * across * bulk
            for chord, bulk in ((root, 1), (tip, 0.5))
        ]
    )
    return [loft(sections * [1, side, 1], rgb) for side in ((1, -1) if tip[1] else (1,))]


def _finished(rng: Generator, name: str, parts: list[Mesh], scale: float) -> Model:
    return Model(
        name, CLASS_NAMES.index(name), [(assembled(rng, parts, 0.04).moved(0, scale), FAR_M)]
    )


def _livery(rng: Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    body = any_colour(rng, 0.65)
    return (
        body,
        body if rng.uniform() < 0.6 else any_colour(rng),
        body if rng.uniform() < 0.4 else any_colour(rng),
    )


def tanker(rng: Generator) -> Model:
    """3.2 m across: long swept wings, four engines, one tall fin and a boom."""
    (body, wings, trim), sweep, rise = _livery(rng), rng.uniform(0.5, 0.75), rng.uniform(0.06, 0.16)
    parts = [
        limb(
            [[1.4, 0, -0.03], [1.15, 0, 0], [0.8, 0, 0], [-0.7, 0, 0], [-1.45, 0, 0.1]],
            [0.04, 0.16, 0.19, 0.19, 0.06],
            body,
            8,
        ),
        blob([1.12, 0, 0.1], [0.15, 0.11, 0.08], CANOPY, 3),
        limb([[-1.1, 0, -0.08], [-1.7, 0, -0.3]], 0.03, trim, 4),
        *_surface((0.5, 0.1, -0.07, 0.68), (0.5 - sweep, 1.6, rise - 0.07, 0.22), 0.11, wings),
        *_surface((-1.05, 0.05, 0.1, 0.34), (-1.32, 0.6, 0.14, 0.15), 0.06, wings),
        *_surface((-0.9, 0, 0.12, 0.5), (-1.32, 0, 0.72, 0.2), 0.07, trim),
    ]
    for across in (-1.0, -0.55, 0.55, 1.0):
        nose, up = 0.66 - sweep * abs(across) / 1.6, rise * abs(across) / 1.6 - 0.19
        parts.append(limb([[nose, across, up], [nose - 0.36, across, up]], [0.09, 0.07], trim, 6))
    return _finished(rng, "tanker", parts, rng.uniform(0.97, 1.03))


def receiver(rng: Generator) -> Model:
    """2.1 m across: a pointed nose, cropped delta wings and two canted fins."""
    (body, wings, trim), cant = _livery(rng), rng.uniform(0.08, 0.22)
    parts = [
        limb(
            [[1.35, 0, 0], [0.8, 0, 0.02], [0.1, 0, 0], [-0.6, 0, 0]],
            [0.01, 0.12, 0.16, 0.14],
            body,
            7,
        ),
        blob([0.62, 0, 0.13], [0.28, 0.09, 0.09], CANOPY, 3),
        *(
            limb([[0.3, side, -0.04], [-1.15, side * 0.8, -0.02]], [0.1, 0.11], body, 6)
            for side in (-0.15, 0.15)
        ),
        *_surface((0.45, 0.12, 0, 1.15), (rng.uniform(-0.45, -0.3), 1.05, -0.03, 0.25), 0.1, wings),
        *_surface((-0.75, 0.2, 0, 0.45), (-1.1, 0.62, -0.02, 0.18), 0.05, wings),
        *_surface((-0.5, 0.2, 0.05, 0.55), (-0.88, 0.2 + cant, 0.52, 0.2), 0.06, trim),
    ]
    return _finished(rng, "receiver", parts, rng.uniform(0.94, 1.06))


def bird(rng: Generator) -> Model:
    """From a crow to a stork, caught at some point of its beat."""
    feathers, beat = any_colour(rng, 0.9), rng.uniform(-0.1, 0.22)
    wrist: Chord = (0.14, 0.24, beat, 0.2)
    parts = [
        blob([0, 0, 0], [0.22, 0.06, 0.06], feathers, 3),
        *_surface((0.1, 0.02, 0, 0.2), wrist, 0.035, feathers),
        *_surface(wrist, (0, 0.5, beat * rng.uniform(0, 1.8), 0.06), 0.025, feathers * 0.8),
        *_surface((-0.15, 0.001, 0, 0.18), (-0.28, 0.07, 0, 0.06), 0.02, feathers),
    ]
    return _finished(rng, "bird", parts, rng.uniform(0.8, 1.8))
