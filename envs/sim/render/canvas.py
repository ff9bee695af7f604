"""The visibility buffer, and the scratch space that fills it."""

from typing import NamedTuple

import numpy as np

from envs.sim.lanes import (
    WIDTH,
)
from envs.sim.render import mesh

# Rows of the set-up faces. An edge is a slope, an intercept and a cap; a plane is three numbers.
SIDES = len(mesh.DIRECTIONS)
NEARNESS = 0
TEXEL_U = 3
TEXEL_V = 6
EDGES = 9
PLANE_ROWS = 9 + 3 * SIDES
LEFT, RIGHT, TOP, BOTTOM, START, LEVEL, OWNER, WHOLE_ROWS = range(8)

# An owner is the instance's number, then the face's share of sunlight and of skylight.
SUN_BITS, SKY_BITS = 6, 5
SUN_STEPS, SKY_STEPS = 2**SUN_BITS - 1, 2**SKY_BITS - 1

HUGE = 1e30

STRIP = np.dtype([("face", "u4"), ("left", "i4"), ("first", "i4"), ("last", "i4")])


class Canvas(NamedTuple):
    """One thread's buffers. Rows have WIDTH to spare, so that a strip may start on any pixel."""

    nearness: np.ndarray  # (height, stride), float32: 1 / planar depth, 0 for the sky
    texel: np.ndarray  # (height, stride), int32
    owner: np.ndarray  # (height, stride), int32
    to_image: np.ndarray  # (3, 4), of the instance in hand
    planes: np.ndarray  # (PLANE_ROWS, WIDTH), float32, of the faces in hand
    wholes: np.ndarray  # (WHOLE_ROWS, WIDTH), int32
    strips: np.ndarray  # STRIP, that those faces are cut into
    spans: np.ndarray  # (strips, 2, WIDTH), float32: the first and last y in each of its columns


class Band(NamedTuple):
    """The columns that one thread draws. Upright bands share the busy horizon evenly."""

    left: int  # a multiple of WIDTH
    right: int  # inclusive


def padded(width: int) -> int:
    return -(-width // WIDTH) * WIDTH


def make_canvas(width: int, height: int) -> Canvas:
    shape = (height, padded(width) + WIDTH)
    return Canvas(
        np.zeros(shape, np.float32),
        np.zeros(shape, np.int32),
        np.zeros(shape, np.int32),
        np.empty((3, 4), np.float32),
        np.empty((PLANE_ROWS, WIDTH), np.float32),
        np.empty((WHOLE_ROWS, WIDTH), np.int32),
        np.empty(shape[1], STRIP),  # WIDTH faces, each as wide as the image
        np.empty((shape[1], 2, WIDTH), np.float32),
    )
