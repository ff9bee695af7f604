"""Winding paths, and the land round them."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from envs.route import SPACING_M, Route
from envs.sim.collisions import Terrain
from envs.worlds.noise import noise, ramp

LEAD_IN_M, RUN_OUT_M = 20.0, 45.0
NEAR_M = 4.0  # clearance is exact up to here


@dataclass(frozen=True)
class Land:
    route: Route
    terrain: Terrain
    clearance: np.ndarray  # (north, east), finer than the terrain: distance past a path's edge, m
    remoteness: np.ndarray  # on the terrain's grid: distance from the route, m

    def sample(self, field: np.ndarray, points: np.ndarray) -> np.ndarray:
        """The nearest values of any grid that spans the terrain."""
        last = np.array(field.shape) - 1
        per_m = last / ((np.array(self.terrain.z.shape) - 1) * self.terrain.spacing_m)
        north, east = np.clip(np.rint((points[:, :2] - self.terrain.origin) * per_m), 0, last).T
        return field[north.astype(int), east.astype(int)]


def smooth(values: np.ndarray, metres: float) -> np.ndarray:
    """Of values along a path."""
    size = int(6 * metres / SPACING_M) | 1
    blurred = cv2.GaussianBlur(
        values[None], (size, 1), metres / SPACING_M, None, 0, cv2.BORDER_REPLICATE
    )
    return blurred[0]


def wander(rng: Generator, count: int, metres: float) -> np.ndarray:
    return noise(rng, (2, count), (1, metres / SPACING_M), 1)[0]


def _headings(rng: Generator, count: int, radius_m: float) -> np.ndarray:
    """Straights and bends in turn, tending north, so that the path never meets itself."""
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
    return smooth(np.array(headings[:count]), 1.0) + 0.04 * wander(rng, count, 5)


def _walk(start: np.ndarray, headings: np.ndarray) -> np.ndarray:
    return start + np.column_stack([np.cos(headings), np.sin(headings)]).cumsum(axis=0) * SPACING_M


def winding(rng: Generator, length_m: float, radius_m: float) -> tuple[np.ndarray, np.ndarray]:
    """Points from the lead-in to the run-out, with the start at the origin, and their headings."""
    headings = _headings(rng, int((LEAD_IN_M + length_m + RUN_OUT_M) / SPACING_M), radius_m)
    points = _walk(np.zeros(2), headings)
    return points - points[int(LEAD_IN_M / SPACING_M)], headings


def side_paths(
    rng: Generator, per_100_m: float, length_m: float, path: np.ndarray, headings: np.ndarray
) -> list[np.ndarray]:
    """Rows of north, east and width. A side path is narrower than the main one, and peters out."""
    paths, count = [], int(22 / SPACING_M)
    forks = round(per_100_m * length_m / 100)
    for share in (np.arange(forks) + rng.uniform(0.2, 0.9, forks)) / max(forks, 1):
        at = int((LEAD_IN_M + share * length_m) / SPACING_M)
        # It leaves on the outside of whatever bend comes next, so that it never rejoins.
        side = -np.sign(headings[at : at + count].mean() - headings[at])
        away = side * rng.uniform(0.5, 0.9) * ramp(np.arange(count) * SPACING_M, 0, 3)
        width = path[at, 2] * rng.uniform(0.55, 0.8) * ramp(np.arange(count), count, count * 0.6)
        points = _walk(path[at, :2], headings[at] + away + 0.1 * wander(rng, count, 6))
        paths.append(np.column_stack([points, width]))
    return paths


def clearance_from(points: np.ndarray, terrain: Terrain, texels_per_m: float) -> np.ndarray:
    """Distance past the edge of the discs that rows of north, east and width describe."""
    shape = ((np.array(terrain.z.shape) - 1) * terrain.spacing_m * texels_per_m).astype(int) + 1
    field = np.full(shape, NEAR_M, np.float32)
    reach = int((NEAR_M + 1.5) * texels_per_m)
    steps = np.arange(-reach, reach + 1, dtype=np.float32)
    for north, east, width in ((points - [*terrain.origin, 0]) * texels_per_m).tolist():
        i, j = int(north), int(east)
        window = field[i - reach : i + reach + 1, j - reach : j + reach + 1]
        distance = np.sqrt((steps[:, None] - (north - i)) ** 2 + (steps - (east - j)) ** 2)
        np.minimum(window, (distance - width / 2) / texels_per_m, out=window)
    return field


def nearest_on_grid(
    points: np.ndarray, values: np.ndarray, shape: tuple[int, ...]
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
