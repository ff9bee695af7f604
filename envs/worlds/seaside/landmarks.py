"""The ten landmarks, and the ordinary structures that resemble them. All are turned on a lathe."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from envs.sim.render.mesh import Mesh, faces
from envs.sim.render.scene import Model
from envs.sim.render.shapes import directions, triangulated
from envs.sim.world import WHITE, painted
from envs.worlds.district import classes
from envs.worlds.props.parts import any_colour, assembled

FAR_M = 2000.0
CHALK, STONE, SLATE, BRICK = (228, 226, 218), (176, 168, 150), (70, 76, 86), (160, 84, 62)
RED, BLUE, GREEN, GOLD = (196, 48, 42), (58, 108, 178), (74, 148, 124), (214, 172, 62)
WATER, GLASS = (84, 160, 196), (104, 146, 170)

Rgb = Sequence[float]
# From the ground up: a height and a radius as shares of the whole, and the colour that leads there.
# Two colours alternate round it.
Profile = Sequence[tuple[float, float, Rgb] | tuple[float, float, Rgb, Rgb]]


class Design(NamedTuple):
    width_m: float
    height_m: float
    sides: int
    profile: Profile


DESIGNS = {
    "lighthouse": Design(4.6, 13, 12, [
        (0, 1, STONE), (0.08, 1, STONE), (0.08, 0.8, STONE), (0.26, 0.73, CHALK), (0.44, 0.66, RED),
        (0.62, 0.59, CHALK), (0.8, 0.52, RED), (0.82, 0.72, SLATE), (0.82, 0.4, CHALK),
        (0.92, 0.4, GLASS), (1, 0, RED),
    ]),
    "water tower": Design(6.5, 11, 12, [
        (0, 0.42, STONE), (0.55, 0.3, STONE), (0.7, 1, CHALK), (0.88, 1, BLUE), (0.96, 0.45, CHALK),
        (1, 0, BLUE),
    ]),
    "clock tower": Design(4.2, 12, 4, [
        (0, 1, BRICK), (0.55, 0.9, BRICK), (0.56, 1, CHALK), (0.74, 1, CHALK), (0.74, 0.85, SLATE),
        (0.94, 0.15, GREEN), (1, 0, GOLD),
    ]),
    "observatory": Design(9, 7, 14, [
        (0, 1, STONE), (0.42, 1, STONE), (0.42, 0.85, SLATE), (0.65, 0.78, CHALK),
        (0.85, 0.58, CHALK), (0.96, 0.3, CHALK), (1, 0, SLATE),
    ]),
    "pagoda": Design(7.5, 9.5, 4, [
        (0, 0.72, RED), (0.24, 0.72, RED), (0.24, 1, SLATE), (0.36, 0.55, SLATE), (0.5, 0.55, RED),
        (0.5, 0.78, SLATE), (0.62, 0.36, GOLD), (0.74, 0.36, RED), (0.74, 0.55, SLATE),
        (0.9, 0.08, SLATE), (1, 0, GOLD),
    ]),
    "carousel": Design(8, 4.6, 16, [
        (0, 0.95, GOLD), (0.12, 0.95, GOLD), (0.12, 0.5, BRICK), (0.55, 0.5, BLUE, GOLD),
        (0.55, 1, SLATE), (0.64, 1, GOLD), (0.92, 0.12, RED, CHALK), (1, 0, GOLD),
    ]),
    "pyramid": Design(10, 6, 4, [
        (0, 1, STONE), (0.06, 1, STONE), (0.3, 0.74, GLASS), (0.33, 0.71, CHALK),
        (0.6, 0.42, GLASS), (0.63, 0.39, CHALK), (1, 0, GLASS),
    ]),
    "fountain": Design(4.4, 1.9, 12, [
        (0, 1, STONE), (0.28, 1, STONE), (0.28, 0.84, CHALK), (0.22, 0.2, WATER),
        (0.62, 0.14, STONE), (0.72, 0.4, CHALK), (0.72, 0.1, WATER), (1, 0, CHALK),
    ]),
    "obelisk": Design(2.4, 5.5, 4, [
        (0, 1, SLATE), (0.08, 1, SLATE), (0.08, 0.68, SLATE), (0.2, 0.68, STONE),
        (0.2, 0.42, STONE), (0.9, 0.27, CHALK), (1, 0, GOLD),
    ]),
    "beacon": Design(1.8, 2.4, 8, [
        (0, 1, SLATE), (0.15, 1, SLATE), (0.15, 0.72, GOLD, SLATE), (0.45, 0.6, GOLD),
        (0.75, 0.45, SLATE), (0.9, 0.42, GOLD), (1, 0, RED),
    ]),
}  # fmt: skip
LANDMARKS = tuple(DESIGNS)
CLASS_NAMES = (*classes.CLASS_NAMES, "sea", *LANDMARKS)
SEA, FIRST_LANDMARK = CLASS_NAMES.index("sea"), CLASS_NAMES.index(LANDMARKS[0])
LANDMARK_LABELS = tuple(range(FIRST_LANDMARK, len(CLASS_NAMES)))


def _turned(rng: Generator, design: Design) -> Mesh:
    """Its size, its proportions and its colours vary a little."""
    heights, radii = np.array([each[:2] for each in design.profile], float).T
    heights = heights ** rng.uniform(0.93, 1.07)
    radii = radii * np.where(radii < 1, rng.uniform(0.92, 1.05), 1)
    around = directions((np.arange(design.sides + 1) + 0.5) * 2 * np.pi / design.sides, 0)
    points = radii[::-1, None, None] * around / np.abs(around).max() * design.width_m / 2
    points[..., 2] = -heights[::-1, None] * design.height_m
    bands = [
        np.resize(np.array(each[2:], float), (design.sides, 3)) for each in design.profile[:0:-1]
    ]
    colours = np.repeat(np.concatenate(bands), 2, axis=0) * np.exp(
        rng.normal(0, 0.08) + rng.normal(0, 0.05, 3)
    )
    scale = rng.uniform(0.85, 1.12) * np.array([1, 1, rng.uniform(0.93, 1.07)])
    return assembled(rng, [painted(faces(triangulated(points * scale), WHITE), colours)], 0.04)


def _model(name: str, label: int, mesh: Mesh) -> Model:
    width, _, height = np.ptp(mesh.corners.reshape(-1, 3), axis=0)
    capsule = [0, 0, 0, 0, 0, -max(height - width / 3, 0), width / 3]
    return Model(name, label, [(mesh, FAR_M)], np.array([capsule]))


def landmark(rng: Generator, name: str) -> Model:
    return _model(name, CLASS_NAMES.index(name), _turned(rng, DESIGNS[name]))


def lookalike(rng: Generator) -> Model:
    """A silo, a tank, a tower, a kiosk or a parasol, often in a landmark's colours."""
    palette = [CHALK, STONE, SLATE, BRICK, RED, BLUE, GREEN]
    wall, roof = (
        palette[rng.integers(len(palette))] if rng.uniform() < 0.6 else any_colour(rng).tolist()
        for _ in range(2)
    )
    eaves, waist = rng.uniform(0.55, 0.95), rng.choice([1, 0.85, 0.1], p=[0.55, 0.3, 0.15])
    profile: Profile = [
        (0, waist, wall),
        (eaves, waist, wall),
        (eaves, 1, roof),
        (1, rng.choice([0.02, 0.4]), roof),
        (1, 0, roof),
    ]
    width_m = rng.uniform(2, 3.5) if waist < 0.5 else rng.uniform(2, 9)
    design = Design(
        width_m,
        2.6 if waist < 0.5 else rng.uniform(2.5, 11),
        int(rng.choice([4, 4, 8, 12])),
        profile,
    )
    return _model("outbuilding", classes.BUILDING, _turned(rng, design))
