"""What a vehicle can hit: the terrain, and capsules. Tests are swept, so speed cannot tunnel."""

import math
from typing import NamedTuple, TypeAlias

import numpy as np

from envs.sim.jit import inlined, kernel
from envs.sim.vectors import Vector, add, dot, length, mix, row, scale, subtract

NOTHING, TERRAIN = 0, -1  # what was hit, where it is not an instance's number
NO_NORMAL = (0.0, 0.0, 0.0)
CELL_M = 4.0
MAX_BODY_RADIUS_M = 1.0

Contact: TypeAlias = tuple[int, Vector]  # what was hit, and its surface's normal


class Terrain(NamedTuple):
    """A grid of squares, each cut into two triangles between its north and its east corner."""

    z: np.ndarray  # (north, east), NED, m
    origin: np.ndarray  # (2,), of z[0, 0], m
    spacing_m: float

    def below(self, points: np.ndarray) -> np.ndarray:
        """The ground's z at (n, 2) or (n, 3) points. Past the edge, the edge's."""
        found = np.empty(len(points))
        _sample(self, np.ascontiguousarray(points, float), found)
        return found


class Solids(NamedTuple):
    terrain: Terrain
    capsules: np.ndarray  # (n, 7): two ends and a radius, m
    instance: np.ndarray  # (n,), each capsule's number in the instance mask
    members: np.ndarray  # capsule indices, by cell
    first_member: np.ndarray  # (cells + 1,); after the last cell come the capsules that move
    cells: tuple[int, int]  # north, east


def build_solids(
    terrain: Terrain, capsules: np.ndarray, instance: np.ndarray, moves: np.ndarray
) -> Solids:
    cells = np.ceil(np.array(terrain.z.shape) * terrain.spacing_m / CELL_M).astype(int)
    still = np.flatnonzero(~moves)
    ends = capsules[still, :6].reshape(-1, 2, 3)[..., :2] - terrain.origin
    # A sweep moves a body by its radius at most before it looks up its cell again.
    reach = capsules[still, 6:] + 2 * MAX_BODY_RADIUS_M
    low = np.clip((ends.min(axis=1) - reach) // CELL_M, 0, cells - 1).astype(int)
    span = np.clip((ends.max(axis=1) + reach) // CELL_M, 0, cells - 1).astype(int) - low + 1
    counts = span.prod(axis=1)
    owner = np.repeat(np.arange(len(still)), counts)
    north, east = np.divmod(
        np.arange(len(owner)) - (counts.cumsum() - counts)[owner], span[owner, 1]
    )
    cell = (low[owner, 0] + north) * cells[1] + low[owner, 1] + east
    members = np.append(still[owner[np.argsort(cell, kind="stable")]], np.flatnonzero(moves))
    first = np.append(0, np.bincount(cell, minlength=cells.prod()).cumsum())
    return Solids(terrain, capsules, instance, members, first, (int(cells[0]), int(cells[1])))


@inlined
def bounded(value: float, low: float, high: float) -> float:
    """NaN becomes `low`."""
    return (value if value < high else high) if value > low else low


@inlined
def ground_z(terrain: Terrain, north: float, east: float) -> float:
    z = terrain.z
    north = bounded((north - terrain.origin[0]) / terrain.spacing_m, 0.0, z.shape[0] - 1.000001)
    east = bounded((east - terrain.origin[1]) / terrain.spacing_m, 0.0, z.shape[1] - 1.000001)
    i, j = int(north), int(east)
    north, east = north - i, east - j
    if north + east <= 1:
        return float(z[i, j] * (1 - north - east) + z[i + 1, j] * north + z[i, j + 1] * east)
    far = z[i + 1, j + 1] * (north + east - 1)
    return float(far + z[i + 1, j] * (1 - east) + z[i, j + 1] * (1 - north))


@kernel
def _sample(terrain: Terrain, points: np.ndarray, found: np.ndarray) -> None:
    for index in range(len(points)):
        found[index] = ground_z(terrain, points[index, 0], points[index, 1])


@inlined
def segment_gap(start: Vector, end: Vector, other_start: Vector, other_end: Vector) -> Vector:
    """The shortest vector from the other segment to the first."""
    ours, theirs = subtract(end, start), subtract(other_end, other_start)
    apart = subtract(start, other_start)
    a = dot(ours, ours) + 1e-18
    b = dot(ours, theirs)
    c = dot(theirs, theirs) + 1e-18
    d, e = dot(ours, apart), dot(theirs, apart)
    s = bounded((b * e - c * d) / (a * c - b * b), 0.0, 1.0)
    t = bounded((b * s + e) / c, 0.0, 1.0)
    s = bounded((b * t - d) / a, 0.0, 1.0)
    return subtract(add(apart, scale(ours, s)), scale(theirs, t))


@inlined
def strikes(start: Vector, end: Vector, foot: Vector, tip: Vector, reach: float) -> Vector:
    """The normal where a point comes within `reach` of a segment, or zeros.

    Moving away or along is no strike, so that whatever touches can get free.
    """
    for axis in (2, 0, 1):  # most are nowhere near
        low, high = min(foot[axis], tip[axis]) - reach, max(foot[axis], tip[axis]) + reach
        if max(start[axis], end[axis]) < low or min(start[axis], end[axis]) > high:
            return NO_NORMAL
    if length(segment_gap(start, end, foot, tip)) < reach:
        away = segment_gap(start, start, foot, tip)
        if dot(subtract(end, start), away) < -1e-12:
            return scale(away, 1 / length(away))
    return NO_NORMAL


@inlined
def hit_among(
    solids: Solids, first: int, stop: int, start: Vector, end: Vector, radius: float
) -> Contact:
    capsules = solids.capsules
    for member in range(first, stop):
        index = solids.members[member]
        tip = capsules[index, 3], capsules[index, 4], capsules[index, 5]
        normal = strikes(start, end, row(capsules, index), tip, radius + capsules[index, 6])
        if dot(normal, normal) > 0:
            return int(solids.instance[index]), normal
    return NOTHING, NO_NORMAL


@inlined
def hit_terrain(terrain: Terrain, start: Vector, end: Vector, radius: float) -> Contact:
    z = ground_z(terrain, end[0], end[1])
    if z - end[2] >= min(radius, ground_z(terrain, start[0], start[1]) - start[2]):
        return NOTHING, NO_NORMAL
    north = ground_z(terrain, end[0] + 0.01, end[1])
    east = ground_z(terrain, end[0], end[1] + 0.01)
    normal = north - z, east - z, -0.01
    return TERRAIN, scale(normal, 1 / length(normal))


@inlined
def sweep(solids: Solids, start: Vector, end: Vector, radius: float) -> Contact:
    """What a ball hits first on its way from `start` to `end`."""
    terrain, first = solids.terrain, solids.first_member
    pieces = int(bounded(math.ceil(length(subtract(end, start)) / radius), 1.0, 1e5))
    for piece in range(pieces):
        a = mix(start, end, piece / pieces)
        b = mix(start, end, (piece + 1) / pieces)
        north = int(bounded((a[0] - terrain.origin[0]) / CELL_M, 0.0, solids.cells[0] - 1.0))
        east = int(bounded((a[1] - terrain.origin[1]) / CELL_M, 0.0, solids.cells[1] - 1.0))
        cell = north * solids.cells[1] + east
        contact = hit_among(solids, first[cell], first[cell + 1], a, b, radius)
        if contact[0] == NOTHING:
            contact = hit_terrain(terrain, a, b, radius)
        if contact[0] != NOTHING:
            return contact
    return hit_among(solids, first[-1], len(solids.members), start, end, radius)
