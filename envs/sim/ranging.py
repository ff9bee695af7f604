"""Ranges along beams, read from depth images on the faces of a cube."""

import numpy as np

from envs.backend import Camera
from envs.rotations import from_angles
from envs.sim.render.scene import Geometry
from envs.sim.render.view import pinhole_view
from envs.sim.world import World

FACE = Camera(328, 328, 91.5)  # a little over a quarter turn, so that every beam has neighbours
FACES = np.array(
    [from_angles(0, 0, turn * np.pi / 2) for turn in range(4)]
    + [from_angles(0, side * np.pi / 2, 0) for side in (1, -1)]
)


def cast(
    world: World, geometry: Geometry, origin: np.ndarray, beams: np.ndarray, range_m: float
) -> tuple[np.ndarray, np.ndarray]:
    """For (n, 3) unit beams: the range, inf past `range_m`, and the instance that each hits."""
    ranges = np.full(len(beams), np.inf)
    struck = np.zeros(len(beams), int)
    nearest_face = (beams @ FACES[:, :, 0].T).argmax(axis=1)
    matrix = FACE.matrix
    for face in np.unique(nearest_face):
        these = nearest_face == face
        view = pinhole_view(
            matrix, (FACE.width, FACE.height), origin, FACES[face], 1.5 * range_m + 30
        )
        nearness, instances = world.renderer.depths(view, geometry)
        local = beams[these] @ FACES[face]
        at = local[:, :0:-1] / local[:, :1] * matrix[0, 0] + matrix[0, 2]  # row, column
        (i, j), (down, across) = at.astype(int).T, (at % 1).T
        a = nearness[i, j]
        b = nearness[i, j + 1]
        c = nearness[i + 1, j]
        d = nearness[i + 1, j + 1]
        closest = tuple(np.rint(at).astype(int).T)
        # Nearness is linear across a plane, so interpolating is exact. Across an edge, it would
        # put a point in mid-air.
        is_plane = np.maximum(np.abs(a + d - b - c), np.ptp([a, b, c, d], axis=0) / 40) < 0.003 * a
        found = np.where(is_plane, a + (b - a) * across + (c - a) * down, nearness[closest])
        ranges[these] = 1 / np.maximum(found * local[:, 0], 1e-12)
        struck[these] = instances[closest]
    return np.where(ranges <= range_m, ranges, np.inf), struck
