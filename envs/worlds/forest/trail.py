"""The lie of the land: the trail, its side paths, and the terrain that they cut through."""

import cv2
import numpy as np
from numpy.random import Generator

from envs.route import Route
from envs.sim.collisions import Terrain
from envs.worlds import paths
from envs.worlds.forest.conditions import Conditions
from envs.worlds.noise import noise, ramp
from envs.worlds.terrain import grid_shape

MARGIN_M = 55.0
TERRAIN_SPACING_M = 1.5
TEXELS_PER_M = 6.0


def lay_out(rng: Generator, conditions: Conditions) -> paths.Land:
    length_m = conditions.length_m
    points, headings = paths.winding(rng, length_m, conditions.bend_radius_m)
    swelling = 1 + 0.1 * paths.wander(rng, len(points), 9)
    width = np.clip(conditions.trail_width_m * swelling, 0.8, 2.5)
    path = np.column_stack([points, width])

    origin = points.min(axis=0) - MARGIN_M
    shape = grid_shape(points.max(axis=0) + MARGIN_M - origin, TERRAIN_SPACING_M)
    hills = noise(rng, shape, 60 / TERRAIN_SPACING_M, 3, 0.35).astype(float)
    hills *= conditions.slope * TERRAIN_SPACING_M / np.hypot(*np.gradient(hills)).mean()
    wild = Terrain(hills, origin, TERRAIN_SPACING_M)
    grade = paths.smooth(wild.below(points), 3.0)
    distance, level = paths.nearest_on_grid((points - origin) / TERRAIN_SPACING_M, grade, shape)
    remoteness = distance * TERRAIN_SPACING_M
    hummocks = noise(rng, shape, 3, 2) * 0.16 - rng.uniform(0, 0.35)
    bench = cv2.GaussianBlur(level, (3, 3), 0)
    z = bench + (hills + hummocks - bench) * ramp(remoteness, 0.8, 4.5)
    terrain = Terrain(z - wild.below(np.zeros((1, 2))), origin, TERRAIN_SPACING_M)

    forks = paths.side_paths(rng, conditions.forks, length_m, path, headings)
    clearance = paths.clearance_from(np.concatenate([path, *forks]), terrain, TEXELS_PER_M)
    centre_line = np.column_stack([points, terrain.below(points)])
    route = Route(centre_line, width, paths.LEAD_IN_M, length_m)
    return paths.Land(route, terrain, clearance, remoteness)
