"""Turn a height field into the chunks that the renderer draws."""

from dataclasses import replace

import numpy as np

from envs.sim.collisions import Terrain
from envs.sim.render.mesh import faces, unit
from envs.sim.render.scene import GROUND, Model
from envs.sim.render.shapes import triangulated
from envs.sim.world import WHITE, WorldBuilder, upright

CHUNK = 8  # squares along a side


def grid_shape(size_m: np.ndarray, spacing_m: float) -> tuple[int, int]:
    """The fewest points that cover an area in whole chunks."""
    north, east = np.ceil(size_m / spacing_m / CHUNK).astype(int) * CHUNK + 1
    return int(north), int(east)


def place_terrain(builder: WorldBuilder, terrain: Terrain) -> None:
    north, east = np.indices(terrain.z.shape) * terrain.spacing_m
    points = np.dstack([north + terrain.origin[0], east + terrain.origin[1], terrain.z])
    # Normals from the smooth field, so that the facets do not show.
    normals = np.dstack([*np.gradient(terrain.z, terrain.spacing_m), -np.ones_like(north)])
    side = CHUNK + 1
    windows = np.lib.stride_tricks.sliding_window_view(
        np.dstack([points, normals]), (side, side, 6)
    )
    chunks = windows[::CHUNK, ::CHUNK].reshape(-1, side, side, 6)
    centres = chunks[:, CHUNK // 2, CHUNK // 2, :3]
    corners, each = triangulated(chunks), 2 * CHUNK**2
    mesh = faces(corners[..., :3] - np.repeat(centres, each, axis=0)[:, None], WHITE)
    mesh = replace(mesh, normal=unit(corners[..., 3:].sum(axis=1)))
    for index, pose in enumerate(upright(centres)):
        chunk = mesh[index * each : (index + 1) * each]
        builder.place(Model("ground", GROUND, [(chunk, 1e9)]), pose[None])


def lean_with_slope(terrain: Terrain, poses: np.ndarray) -> np.ndarray:
    """Shear upright poses so that what is level in the model follows the ground."""
    at = poses[:, :2, 3]
    slope = np.column_stack(
        [terrain.below(at + step) - terrain.below(at - step) for step in np.eye(2) / 2]
    )
    poses[:, 2, :2] = np.einsum("ni,nij->nj", slope, poses[:, :2, :2])
    return poses
