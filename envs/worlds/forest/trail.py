"""The lie of the land: the trail, its side paths, and the terrain that they cut through."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from envs.route import SPACING_M, Route
from envs.sim.collisions import Terrain
from envs.worlds.forest.conditions import Conditions
from envs.worlds.noise import noise, ramp
from envs.worlds.terrain import grid_shape

LEAD_IN_M, RUN_OUT_M = 20.0, 45.0
MARGIN_M = 55.0
TERRAIN_SPACING_M = 1.5
TEXELS_PER_M = 6.0
NEAR_M = 4.0  # clearance is exact up to here


@dataclass(frozen=True)
class Land:
    route: Route
    terrain: Terrain
    clearance: np.ndarray  # (north, east) at TEXELS_PER_M: distance past a path's edge, m
    remoteness: np.ndarray  # on the terrain's grid: distance from the trail, m

    def sample(self, field: np.ndarray, points: np.ndarray) -> np.ndarray:
        """The nearest values of any grid that spans the terrain."""
        last = np.array(field.shape) - 1
        per_m = last / ((np.array(self.terrain.z.shape) - 1) * TERRAIN_SPACING_M)
        north, east = np.clip(np.rint((points[:, :2] - self.terrain.origin) * per_m), 0, last).T
        return field[north.astype(int), east.astype(int)]


def _smooth(values: np.ndarray, metres: float) -> np.ndarray:
    size = int(6 * metres / SPACING_M) | 1
    blurred = cv2.GaussianBlur(
        values[None], (size, 1), metres / SPACING_M, None, 0, cv2.BORDER_REPLICATE
    )
    return blurred[0]


def _headings(rng: Generator, count: int, radius_m: float) -> np.ndarray:
    """Straights and bends in turn, tending north, so that the trail never meets itself."""
    headings = [rng.uniform(-0.5, 0.5)] * int(LEAD_IN_M / SPACING_M)
    east = 0.0
    while len(headings) < count:
        now = headings[-1]
        headings += [now] * int(rng.uniform(3, 16) / SPACING_M)
        turn = rng.uniform(0.45, 1.3)
        rightwards = rng.uniform() < 0.5 - now * 0.45 - east / 80
        target = float(np.clip(now + (turn if rightwards else -turn), -1.25, 1.25))
        steps = int(abs(target - now) * radius_m * rng.uniform(1, 2) / SPACING_M)
        headings += list(np.linspace(now, target, steps))
        east = float(np.sin(headings).sum()) * SPACING_M
    return _smooth(np.array(headings[:count]), 1.0) + 0.04 * _wander(rng, count, 5)


def _wander(rng: Generator, count: int, metres: float) -> np.ndarray:
    return noise(rng, (2, count), (1, metres / SPACING_M), 1)[0]


def _walk(start: np.ndarray, headings: np.ndarray) -> np.ndarray:
    return start + np.column_stack([np.cos(headings), np.sin(headings)]).cumsum(axis=0) * SPACING_M


def _side_paths(
    rng: Generator, conditions: Conditions, path: np.ndarray, headings: np.ndarray
) -> list[np.ndarray]:
    """Rows of north, east and width. A side path is narrower than the trail, and peters out."""
    paths, count = [], int(22 / SPACING_M)
    forks = round(conditions.forks * conditions.length_m / 100)
    for share in (np.arange(forks) + rng.uniform(0.2, 0.9, forks)) / max(forks, 1):
        at = int((LEAD_IN_M + share * conditions.length_m) / SPACING_M)
        # It leaves on the outside of whatever bend comes next, so that it never rejoins.
        side = -np.sign(headings[at : at + count].mean() - headings[at])
        away = side * rng.uniform(0.5, 0.9) * ramp(np.arange(count) * SPACING_M, 0, 3)
        width = path[at, 2] * rng.uniform(0.55, 0.8) * ramp(np.arange(count), count, count * 0.6)
        points = _walk(path[at, :2], headings[at] + away + 0.1 * _wander(rng, count, 6))
        paths.append(np.column_stack([points, width]))
    return paths


def _clearance(points: np.ndarray, origin: np.ndarray, shape: np.ndarray) -> np.ndarray:
    field = np.full(shape, NEAR_M, np.float32)
    reach = int((NEAR_M + 1.5) * TEXELS_PER_M)
    steps = np.arange(-reach, reach + 1, dtype=np.float32)
    for north, east, width in ((points - [*origin, 0]) * TEXELS_PER_M).tolist():
        i, j = int(north), int(east)
        window = field[i - reach : i + reach + 1, j - reach : j + reach + 1]
        distance = np.sqrt((steps[:, None] - (north - i)) ** 2 + (steps - (east - j)) ** 2)
        np.minimum(window, (distance - width / 2) / TEXELS_PER_M, out=window)
    return field


def _nearest_on_grid(
    points: np.ndarray, values: np.ndarray, shape: tuple[int, int]
) -> tuple[np.ndarray, np.ndarray]:
    """For each point of a grid, the distance to the nearest of `points`, and its value."""
    cells = tuple(np.rint(points).astype(int).T)
    blank = np.ones(shape, np.uint8)
    blank[cells] = 0
    distance, labels = cv2.distanceTransformWithLabels(
        blank, cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    by_label = np.zeros(labels.max() + 1)
    by_label[labels[cells]] = values
    return distance, by_label[np.asarray(labels, int)]


def lay_out(rng: Generator, conditions: Conditions) -> Land:
    count = int((LEAD_IN_M + conditions.length_m + RUN_OUT_M) / SPACING_M)
    headings = _headings(rng, count, conditions.bend_radius_m)
    points = _walk(np.zeros(2), headings)
    points -= points[int(LEAD_IN_M / SPACING_M)]
    width = np.clip(conditions.trail_width_m * (1 + 0.1 * _wander(rng, count, 9)), 0.8, 2.5)
    path = np.column_stack([points, width])

    origin = points.min(axis=0) - MARGIN_M
    shape = grid_shape(points.max(axis=0) + MARGIN_M - origin, TERRAIN_SPACING_M)
    hills = noise(rng, shape, 60 / TERRAIN_SPACING_M, 3, 0.35).astype(float)
    hills *= conditions.slope * TERRAIN_SPACING_M / np.hypot(*np.gradient(hills)).mean()
    wild = Terrain(hills, origin, TERRAIN_SPACING_M)
    grade = _smooth(wild.below(points), 3.0)
    distance, level = _nearest_on_grid((points - origin) / TERRAIN_SPACING_M, grade, shape)
    remoteness = distance * TERRAIN_SPACING_M
    hummocks = noise(rng, shape, 3, 2) * 0.16 - rng.uniform(0, 0.35)
    bench = cv2.GaussianBlur(level, (3, 3), 0)
    z = bench + (hills + hummocks - bench) * ramp(remoteness, 0.8, 4.5)
    terrain = Terrain(z - wild.below(np.zeros((1, 2))), origin, TERRAIN_SPACING_M)

    paths = np.concatenate([path, *_side_paths(rng, conditions, path, headings)])
    texels = ((np.array(shape) - 1) * TERRAIN_SPACING_M * TEXELS_PER_M).astype(int) + 1
    centre_line = np.column_stack([points, terrain.below(points)])
    route = Route(centre_line, width, LEAD_IN_M, conditions.length_m)
    return Land(route, terrain, _clearance(paths, origin, texels), remoteness)
