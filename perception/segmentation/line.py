"""The navigation line: the road's centre line on the ground, from a mask."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.polynomial.polynomial import polyfit, polyval

from perception.segmentation.classes import ROAD
from perception.segmentation.ground import GroundCamera

NEAREST_M, FURTHEST_M = 0.6, 3.4
BAND_M = 0.2
NARROWEST_M = 0.25  # anything less is no road
MIN_BANDS = 3

EDGE_ROWS = 48
EDGE_NOISE_M = 0.008
WEEDS_M = 0.012  # an edge point this far inside the road counts half
# How far the line's cubic term, and the ground's two bending terms, are expected to stray from 0.
USUAL = np.array([np.inf, np.inf, np.inf, 0.012, np.inf, 0.004, 0.001])
NUDGE = 1e-5
ROUNDS = 7


@dataclass(frozen=True)
class Line:
    curve: np.ndarray  # the offset to the right as a polynomial of the range, constant first
    width_m: float
    bending: tuple[float, float] = (0.0, 0.0)  # the ground's rise, by range squared and cubed

    def offset(self, range_m: np.ndarray | float) -> np.ndarray:
        return np.asarray(polyval(range_m, self.curve))

    def rise(self, range_m: np.ndarray) -> np.ndarray:
        return range_m**2 * (self.bending[0] + self.bending[1] * range_m)


LineFinder = Callable[[np.ndarray, GroundCamera, float], Line | None]


def _road_ahead(mask: np.ndarray, top: int) -> np.ndarray:
    """The largest patch of road below a row."""
    is_road = (mask[top:] == ROAD).view(np.uint8)
    outlines, _ = cv2.findContours(is_road, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    patch = np.zeros_like(is_road)
    return cv2.fillPoly(patch, [max(outlines, key=cv2.contourArea)], 1) if outlines else patch


def _through_centroids(
    road: np.ndarray, top: int, camera: GroundCamera, reach_m: float
) -> Line | None:
    cuts = np.unique(camera.rows_at(np.arange(reach_m, NEAREST_M, -BAND_M), top + len(road))) - top
    found = []
    for first, end in zip(cuts[:-1].tolist(), cuts[1:].tolist(), strict=True):
        band = road[first:end]
        moments = cv2.moments(band, binaryImage=True)
        if area := moments["m00"]:
            x = moments["m10"] / area
            y = top + first + moments["m01"] / area
            half = area / len(band) / 2
            found.append([x - half, y, x + half, y, band[:, 0].any() or band[:, -1].any()])
    if len(found) < MIN_BANDS:
        return None
    bands = np.array(found)
    left, right = camera.to_ground(bands[:, :4]).reshape(-1, 2, 2).transpose(1, 0, 2)
    widths = right[:, 1] - left[:, 1]
    usual = float(np.median(widths))
    if usual < NARROWEST_M:
        return None
    # A band that runs out of the picture, or is mostly hidden, has its centroid in the wrong place.
    weights = np.where(bands[:, 4] + (widths < usual / 2), 0.05, 1.0)
    ranges, offsets = ((left + right) / 2).T
    return Line(polyfit(ranges, offsets, 2 if len(found) > 4 else 1, w=weights), usual)


def centroid_line(
    mask: np.ndarray, camera: GroundCamera, reach_m: float = FURTHEST_M
) -> Line | None:
    """The paper's: a quadratic through the centroids of bands, on flat ground."""
    top = int(camera.rows_at(np.array([reach_m]), len(mask) - 1)[0])
    return _through_centroids(_road_ahead(mask, top), top, camera, reach_m)


def _outside_m(
    guesses: np.ndarray, points: np.ndarray, sides: np.ndarray, height_m: float
) -> np.ndarray:
    """(guesses, points): how far each edge point lies outside each guess at the road."""
    a, b, c, d, half_width, square, cube = guesses.T[..., None]
    flat_x, flat_y = points.T
    # Ground that rises meets a ray sooner, and brings its point nearer by this factor.
    nearer = np.ones_like(a)
    for _ in range(2):
        bending = (square + cube * flat_x * nearer) * flat_x**2 / height_m
        nearer = 2 / (1 + np.sqrt(np.maximum(1 + 4 * bending, 0.05)))
    x, y = flat_x * nearer, flat_y * nearer
    slope = b + x * (2 * c + 3 * d * x)
    stretch = 1 + slope**2
    across = (y - a - x * (b + x * (c + d * x))) / np.sqrt(stretch)
    across -= (c + 3 * d * x) * (across * slope) ** 2 / stretch**1.5  # the foot lies round the bend
    return (across * sides - half_width) / nearer


def edge_line(mask: np.ndarray, camera: GroundCamera, reach_m: float = FURTHEST_M) -> Line | None:
    """Ours: a road of constant width, over ground that may bend, fitted to both its edges.

    Edges that draw together too fast or too slowly show the slope. Weeds only ever hide road, so
    points inside the fit count for less than those outside.
    """
    ranges = np.linspace(reach_m, NEAREST_M, EDGE_ROWS)
    rows = np.unique(camera.rows_at(ranges, len(mask) - 1))
    road = _road_ahead(mask, rows[0])
    if not (rough := _through_centroids(road, rows[0], camera, reach_m)):
        return None
    slices = road[rows - rows[0]]
    width = slices.shape[1]
    columns = np.append(slices.argmax(axis=1) - 0.5, width - 0.5 - slices[:, ::-1].argmax(axis=1))
    is_seen = (columns > 0) & (columns < width - 1)
    if is_seen.sum() < len(USUAL):
        return rough
    points = camera.to_ground(np.column_stack([columns, np.tile(rows, 2)])[is_seen])
    sides = np.repeat([-1, 1], len(rows))[is_seen]

    guess = np.zeros(len(USUAL))
    guess[: len(rough.curve)] = rough.curve
    guess[4] = rough.width_m / 2 / np.hypot(1, rough.offset(2.0) - rough.offset(1.0))
    nudges = np.vstack([np.zeros(len(guess)), NUDGE * np.eye(len(guess))])
    stiffness = np.diag((EDGE_NOISE_M * 3 / USUAL) ** 2)
    for leniency in np.geomspace(8, 1, ROUNDS):
        outside = _outside_m(guess + nudges, points, sides, camera.height_m)
        errors, slopes = outside[0], (outside[1:] - outside[0]) / NUDGE
        weights = 1 / (1 + (errors / (leniency * np.where(errors < 0, WEEDS_M, 4 * WEEDS_M))) ** 2)
        normal = slopes * weights @ slopes.T + stiffness + 1e-3 * np.eye(len(guess))
        guess -= np.linalg.solve(normal, slopes @ (weights * errors) + stiffness @ guess)
    return Line(guess[:4], 2 * guess[4], (guess[5], guess[6]))
