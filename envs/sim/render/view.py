"""A camera, as the kernels see it."""

from typing import NamedTuple

import numpy as np

from envs.sim.render.scene import REFERENCE_FOCAL_PX

NEAR_M = 0.05


class View(NamedTuple):
    project: np.ndarray  # (3, 3): an offset from the eye to (x z, y z, z), x and y from mid-image
    unproject: np.ndarray  # (3, 3): its inverse
    eye: np.ndarray  # (3,), NED, m
    frustum: np.ndarray  # (5, 3): inward unit normals of the sides and the image plane
    width: int
    height: int
    detail: float  # how many times further than at the reference each level of detail serves
    far_m: float


def make_view(
    project: np.ndarray, eye: np.ndarray, width: int, height: int, detail: float, far_m: float
) -> View:
    x, y = width / 2, height / 2
    sides = np.array([[1, 0, x], [-1, 0, x], [0, 1, y], [0, -1, y], [0, 0, 1]]) @ project
    sides /= np.sqrt((sides * sides).sum(axis=1, keepdims=True))
    project, unproject, eye, sides = (
        np.array(array, np.float32, order="C")
        for array in (project, np.linalg.inv(project), eye, sides)
    )
    return View(project, unproject, eye, sides, width, height, float(detail), float(far_m))


def pinhole_view(
    matrix: np.ndarray,
    size: tuple[int, int],
    position: np.ndarray,
    rotation: np.ndarray,
    far_m: float,
) -> View:
    """`matrix` is OpenCV's. `rotation` takes the camera's forward, right and down to NED."""
    width, height = size
    centred = matrix - [[0, 0, (width - 1) / 2], [0, 0, (height - 1) / 2], [0, 0, 0]]
    right_down_forward = rotation.T[[1, 2, 0]]
    # A tiny image still needs the trees that are near.
    detail = max(matrix[0, 0] / REFERENCE_FOCAL_PX, 0.4)
    return make_view(centred @ right_down_forward, position, width, height, detail, far_m)
