"""A camera, as the kernels see it."""

from typing import NamedTuple

import numpy as np

from envs.sim.jit import kernel
from envs.sim.render.scene import REFERENCE_FOCAL_PX
from envs.sim.vectors import add, cross, dot, length, row, scale, subtract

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


@kernel
def _derive(
    project: np.ndarray, x: float, y: float, unproject: np.ndarray, frustum: np.ndarray
) -> None:
    """`x` and `y` are half the image's sides."""
    right, down, ahead = row(project, 0), row(project, 1), row(project, 2)
    per_volume = 1 / dot(right, cross(down, ahead))
    for index, across in enumerate((cross(down, ahead), cross(ahead, right), cross(right, down))):
        unproject[0, index], unproject[1, index], unproject[2, index] = scale(across, per_volume)
    wide, tall = scale(ahead, x), scale(ahead, y)
    sides = add(wide, right), subtract(wide, right), add(tall, down), subtract(tall, down), ahead
    for index, side in enumerate(sides):
        frustum[index, 0], frustum[index, 1], frustum[index, 2] = scale(side, 1 / length(side))


def make_view(
    project: np.ndarray, eye: np.ndarray, width: int, height: int, detail: float, far_m: float
) -> View:
    unproject, frustum = np.empty((3, 3), np.float32), np.empty((5, 3), np.float32)
    _derive(np.ascontiguousarray(project, float), width / 2, height / 2, unproject, frustum)
    project, eye = np.array(project, np.float32, order="C"), np.array(eye, np.float32)
    return View(project, unproject, eye, frustum, width, height, float(detail), float(far_m))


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
