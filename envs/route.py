"""A reference path, and where a vehicle stands against it."""

import math
from typing import NamedTuple

import numpy as np

from envs.sim.collisions import bounded
from envs.sim.jit import inlined, kernel

SPACING_M = 0.25
JITTER_M = 0.2  # a recorded path must move this far over the ground to have moved
RUN_OUT_M = 5.0  # a route must go on past the goal, for the vehicle to aim at
MIN_LENGTH_M, MAX_LENGTH_M = 10.0, 100_000.0


class Route(NamedTuple):
    """Points every SPACING_M over the ground. The path runs on past the start and the goal."""

    points: np.ndarray  # (n, 3), NED, m
    width: np.ndarray  # (n,), m
    start_m: float  # of the start, from the first point
    length_m: float  # from the start to the goal

    def _sample(self, along: np.ndarray | float) -> np.ndarray:
        """(..., 5): the point, the width and the heading."""
        along = np.asarray(along, float)
        found = np.empty((along.size, 5))
        _interpolate(self.points, self.width, along.ravel() + self.start_m, found)
        return found.reshape(*along.shape, 5)

    def point(self, along: np.ndarray | float) -> np.ndarray:
        return self._sample(along)[..., :3]

    def width_at(self, along: np.ndarray | float) -> np.ndarray:
        """Infinite where a scene does not give it."""
        return self._sample(along)[..., 3]

    def heading(self, along: np.ndarray | float) -> np.ndarray:
        return self._sample(along)[..., 4]

    def beside(self, along: np.ndarray | float, offset: np.ndarray | float) -> np.ndarray:
        """The point that lies `offset` to the right."""
        heading = self.heading(along)
        right = np.array([-np.sin(heading), np.cos(heading), np.zeros_like(heading)])
        return self.point(along) + (right * offset).T

    def bearing(self, position: np.ndarray, along: np.ndarray | float) -> np.ndarray:
        """From a position to a point of the route."""
        north, east, _ = (self.point(along) - position).T
        return np.arctan2(east, north)

    def locate(self, positions: np.ndarray, near: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Distance along the route and offset to its right, seen from above.

        The search starts at the distances `near`, so a route may pass close to itself.
        """
        along = near + self.start_m
        offset = np.empty(len(positions))
        _project(self.points, np.ascontiguousarray(positions, float), along, offset)
        return along - self.start_m, offset


def straight_route(position: np.ndarray, yaw: float, length_m: float) -> Route:
    along = np.arange(0, length_m + RUN_OUT_M, SPACING_M)
    points = position + np.outer(along, [np.cos(yaw), np.sin(yaw), 0])
    return Route(points, np.full(len(along), np.inf), 0.0, length_m)


def route_through(positions: np.ndarray, widths: np.ndarray) -> Route:
    """The route along recorded positions, without the take-off and any hovering."""
    kept, anchor = [0], positions[0, :2].tolist()
    for index, here in enumerate(positions[:, :2].tolist()):
        if math.dist(here, anchor) >= JITTER_M:
            kept.append(index)
            anchor = here
    points = np.column_stack([positions, widths])[kept]
    if len(kept) > 1:
        points[0, 2] = positions[kept[1] - 1, 2]  # the height at which it set off
    along = np.append(0, np.hypot(*np.diff(points[:, :2], axis=0).T).cumsum())
    if not MIN_LENGTH_M <= along[-1] <= MAX_LENGTH_M or not widths.min() > 0:
        raise ValueError(
            f"a route must be {MIN_LENGTH_M:g} to {MAX_LENGTH_M:,g} m long and have some width; "
            f"this one is {along[-1]:,.1f} m"
        )
    even = np.arange(0, along[-1], SPACING_M)
    north, east, down, width = (np.interp(even, along, column) for column in points.T)
    return Route(np.column_stack([north, east, down]), width, 0.0, float(even[-1]))


@inlined
def _between(values: np.ndarray, along: float) -> float:
    at = bounded(along / SPACING_M, 0.0, len(values) - 1.000001)
    first, second = values[int(at)], values[int(at) + 1]
    return first if first == second else first + (second - first) * (at - int(at))


@kernel
def _interpolate(
    points: np.ndarray, width: np.ndarray, alongs: np.ndarray, found: np.ndarray
) -> None:
    north, east = points[:, 0], points[:, 1]
    for index, along in enumerate(alongs):
        for axis in range(3):
            found[index, axis] = _between(points[:, axis], along)
        found[index, 3] = _between(width, along)
        found[index, 4] = math.atan2(
            _between(east, along + SPACING_M) - _between(east, along - SPACING_M),
            _between(north, along + SPACING_M) - _between(north, along - SPACING_M),
        )


@inlined
def _gap(points: np.ndarray, index: int, north: float, east: float) -> float:
    """The squared distance to the middle of a segment."""
    across = (points[index, 0] + points[index + 1, 0]) / 2 - north
    return float(across**2 + ((points[index, 1] + points[index + 1, 1]) / 2 - east) ** 2)


@kernel
def _project(points: np.ndarray, at: np.ndarray, along: np.ndarray, offset: np.ndarray) -> None:
    last = len(points) - 2
    for row in range(len(at)):
        north, east = at[row, 0], at[row, 1]
        index = min(max(int(along[row] / SPACING_M), 0), last)
        for step in (1, -1):
            while 0 <= index + step <= last and _gap(points, index + step, north, east) < _gap(
                points, index, north, east
            ):
                index += step
        ahead = points[index + 1, 0] - points[index, 0], points[index + 1, 1] - points[index, 1]
        north, east = north - points[index, 0], east - points[index, 1]
        size = math.hypot(ahead[0], ahead[1]) + 1e-12
        along[row] = (index + (north * ahead[0] + east * ahead[1]) / size**2) * SPACING_M
        offset[row] = (east * ahead[0] - north * ahead[1]) / size
