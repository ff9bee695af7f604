"""The lie of the land: terraces, the road that climbs them, and what is sited beside it."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from envs.route import SPACING_M, Route
from envs.sim.collisions import Terrain
from envs.worlds import paths
from envs.worlds.field.conditions import Conditions
from envs.worlds.noise import noise, ramp
from envs.worlds.terrain import grid_shape

MARGIN_M = 40.0
TERRAIN_SPACING_M = 1.0
TEXELS_PER_M = 10.0
PLOT_M2 = 130.0
POND_BANK_M = 0.3  # from the road down to the water


@dataclass(frozen=True)
class Farm:
    """Grids are the terrain's."""

    land: paths.Land
    plot: np.ndarray  # a number for each field, and -1 on the banks and yards between them
    is_taken: np.ndarray  # by a pond or a house
    ponds: np.ndarray  # rows of north, east, the water's z and radius
    yards: np.ndarray  # the same, for the level ground under houses


def _grade(rng: Generator, natural: np.ndarray, steepest: float) -> np.ndarray:
    """The road's z: level stretches, with ramps between them that follow the hill."""
    knots, levels = [0], [natural[0]]
    while knots[-1] < len(natural):
        level, climb = (rng.uniform([7, 5], [15, 11]) / SPACING_M).astype(int)
        knots += [knots[-1] + level, knots[-1] + level + climb]
        rise = natural[min(knots[-1] + 16, len(natural) - 1)] - levels[-1]
        most = steepest * climb * SPACING_M
        levels += [levels[-1], levels[-1] + np.clip(rise, -most, most)]
    return paths.smooth(np.interp(np.arange(len(natural)), knots, levels), 0.8)


def _sites(
    rng: Generator,
    route: Route,
    every_m: float,
    radii: tuple[float, float],
    gaps: tuple[float, float],
    taken: np.ndarray,
) -> np.ndarray:
    """Rows of north, east, z and radius: discs beside the road, clear of those `taken`."""
    found = taken
    for along in np.arange(rng.uniform(0, every_m), route.length_m + 35, every_m):
        radius = rng.uniform(*radii)
        centre = route.beside(along, rng.choice([-1, 1]) * (radius + rng.uniform(*gaps)))
        is_off_road = np.hypot(*(route.points - centre)[:, :2].T).min() > radius + gaps[0] - 0.2
        if (
            is_off_road
            and (np.hypot(*(found[:, :2] - centre[:2]).T) > found[:, 3] + radius + 2).all()
        ):
            found = np.vstack([found, [*centre, radius]])
    return found[len(taken) :]


def _eased(value: np.ndarray, low: float, high: float) -> np.ndarray:
    share = ramp(value, low, high)
    return share * share * (3 - 2 * share)


def _plots(rng: Generator, tier: np.ndarray) -> np.ndarray:
    count = int(tier.size * TERRAIN_SPACING_M**2 / PLOT_M2)
    seeds = rng.uniform(0, np.array(tier.shape) - 1, (count, 2))
    _, cell = paths.nearest_on_grid(seeds, np.arange(count), tier.shape)
    plot = (cell * 7 + (tier - tier.min()) * 3).astype(np.float32)
    square = np.ones((2, 2), np.uint8)
    return np.where(cv2.dilate(plot, square) == cv2.erode(plot, square), plot, -1).astype(int)


def lay_out(rng: Generator, conditions: Conditions) -> Farm:
    length_m = conditions.length_m
    points, headings = paths.winding(rng, length_m, conditions.bend_radius_m)
    swelling = 1 + 0.02 * paths.wander(rng, len(points), 12)
    width = np.clip(conditions.road_width_m * swelling, 0.8, 1.2)
    origin = points.min(axis=0) - MARGIN_M
    shape = grid_shape(points.max(axis=0) + MARGIN_M - origin, TERRAIN_SPACING_M)
    grid = np.indices(shape).transpose(1, 2, 0) * TERRAIN_SPACING_M + origin

    hills = noise(rng, shape, 70 / TERRAIN_SPACING_M, 2, 0.25).astype(float)
    hills *= 0.8 * conditions.slope * TERRAIN_SPACING_M / np.hypot(*np.gradient(hills)).mean()
    grade = _grade(rng, Terrain(hills, origin, TERRAIN_SPACING_M).below(points), conditions.slope)
    route = Route(np.column_stack([points, grade]), width, paths.LEAD_IN_M, length_m)

    # The road's bed is level across, so each point takes the height of its exact foot on the road.
    alongs = np.arange(len(points)) * SPACING_M - paths.LEAD_IN_M
    distance, near = paths.nearest_on_grid((points - origin) / TERRAIN_SPACING_M, alongs, shape)
    remoteness = distance * TERRAIN_SPACING_M
    along, _ = route.locate(grid.reshape(-1, 2), near.ravel())
    bed = route.point(along)[:, 2].reshape(shape)
    # The hill bends to meet the road, which then needs no deep cuttings.
    hills += cv2.GaussianBlur((bed - hills) * _eased(remoteness, 35, 5), (0, 0), 3)
    step_m = rng.uniform(0.8, 1.4)
    tier, part = np.divmod(hills / step_m, 1)
    z = step_m * (tier + _eased(part, 0.72, 1) + 0.45)
    wildness = _eased(remoteness, 1.7, 4.5)

    ponds = _sites(rng, route, 38, (3, 6.5), (1.9, 3), np.empty((0, 4)))
    yards = _sites(rng, route, 27, (5, 7), (2.5, 14), ponds)
    ponds[:, 2] += POND_BANK_M
    yards[:, 2] = Terrain(z, origin, TERRAIN_SPACING_M).below(yards)
    plot = np.where(part > 0.75, -1, _plots(rng, tier))
    is_taken = np.zeros(shape, bool)
    for index, (north, east, level, radius) in enumerate([*ponds, *yards]):
        outside = np.hypot(*(grid - [north, east]).transpose(2, 0, 1)) - radius
        is_pond = index < len(ponds)
        floor = level + is_pond * (1.1 * _eased(outside, 1, -1.6) - POND_BANK_M)
        z += (floor - z) * _eased(outside, 4, 1.5)
        wildness = np.maximum(wildness, is_pond * _eased(outside, 0.5, -0.5))
        is_taken |= outside < 0.3
        plot[outside < 1.5] = -1
    start_z = float(route.point(0.0)[2])
    terrain = Terrain(bed + (z - bed) * wildness - start_z, origin, TERRAIN_SPACING_M)
    for sites in (ponds, yards):
        sites[:, 2] -= start_z

    path = np.column_stack([points, width])
    every = [path, *paths.side_paths(rng, conditions.junctions, length_m, path, headings)]
    # Discs half as far apart leave no scallops along a crisp edge.
    discs = np.concatenate([*every, *((each[1:] + each[:-1]) / 2 for each in every)])
    clearance = paths.clearance_from(discs, terrain, TEXELS_PER_M)
    route = route._replace(points=np.column_stack([points, terrain.below(points)]))
    return Farm(paths.Land(route, terrain, clearance, remoteness), plot, is_taken, ponds, yards)
