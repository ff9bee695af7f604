"""Building blocks for meshes. Up is negative z."""

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from envs.sim.render.mesh import Mesh, faces, unit

UP = np.array([0.0, 0.0, -1.0])


def directions(azimuth: ArrayLike, elevation: ArrayLike) -> np.ndarray:
    azimuth, elevation = np.broadcast_arrays(azimuth, elevation)
    level = np.cos(elevation)
    return np.stack([level * np.cos(azimuth), level * np.sin(azimuth), -np.sin(elevation)], axis=-1)


def triangulated(grid: np.ndarray) -> np.ndarray:
    """(..., rows, columns, k) values at a grid's points, as (triangles, 3, k)."""
    a, b = grid[..., :-1, :-1, :], grid[..., 1:, :-1, :]
    c, d = grid[..., :-1, 1:, :], grid[..., 1:, 1:, :]
    return np.stack([a, c, b, d, b, c], axis=-2).reshape(-1, 3, grid.shape[-1])


def tubes(paths: np.ndarray, radii: np.ndarray, sides: int, texture: int) -> Mesh:
    """Open tubes along (n, k, 3) paths, with (n, k) radii."""
    axis = unit(paths[:, -1] - paths[:, 0])
    first = unit(np.cross(axis, [0.8, 0.59, 0.1]))[:, None, None]
    second = np.cross(axis[:, None, None], first)
    turn = np.linspace(0, 1, sides + 1)[:, None]
    ring = first * np.cos(2 * np.pi * turn) + second * np.sin(2 * np.pi * turn)
    points = paths[:, :, None] + ring * radii[..., None, None]
    travelled = np.linalg.norm(paths - paths[:, :1], axis=-1)[..., None] / 2.2
    uv = np.stack(np.broadcast_arrays(turn[:, 0], travelled), axis=-1)
    return faces(triangulated(points), texture, triangulated(uv))


def cards(
    roots: np.ndarray,
    reach: np.ndarray,
    width: ArrayLike,
    roll: ArrayLike,
    texture: ArrayLike,
    ambient: ArrayLike = 1.0,
) -> Mesh:
    """Cards that grow from `roots` by the vectors `reach`. At no roll their width lies level."""
    level = unit(np.cross(reach, UP + 1e-4))
    roll, width = np.reshape(roll, (-1, 1)), np.reshape(width, (-1, 1))
    across = (level * np.cos(roll) + np.cross(unit(reach), level) * np.sin(roll)) * width
    origin = roots - across / 2
    corners = np.stack([origin, origin + across, origin + reach], axis=1)
    return faces(corners, texture, ambient=ambient, is_card=True)


def lump(rng: Generator, radii: ArrayLike, rings: int, texture: int, roughness: float) -> Mesh:
    """A rough ellipsoid about the origin."""
    azimuth = np.linspace(0, 2 * np.pi, 2 * rings + 1)
    sphere = directions(azimuth, np.linspace(np.pi / 2, -np.pi / 2, rings + 1)[:, None])
    bumps = np.sin(sphere @ rng.normal(0, 2.2, (3, 4)) + rng.uniform(0, 6, 4)).mean(axis=-1)
    points = sphere * (1 + roughness * bumps[..., None]) * radii
    corners = triangulated(points)
    mesh = faces(corners, texture, corners[..., :2] + corners[..., 2:] * 0.7 + 9)
    return mesh.lit(0.7 - 0.3 * mesh.normal[:, 2])


def box(half_size: ArrayLike, texture: int) -> Mesh:
    """About the origin."""
    square = np.dstack([*np.meshgrid([-1.0, 1.0], [-1.0, 1.0]), np.ones((2, 2))])
    sides = [np.roll(square * [1, sign, sign], axis, -1) for axis in range(3) for sign in (1, -1)]
    return faces(triangulated(np.array(sides)) * half_size, texture)
