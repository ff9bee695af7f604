"""Bake a scene's shadows, by drawing it from the sun."""

import numpy as np

from envs.sim.render.canvas import Band, make_canvas
from envs.sim.render.cull import cull, draw_lists
from envs.sim.render.raster import rasterise
from envs.sim.render.scene import SHADOW_STEP_M, Scene, Shadows
from envs.sim.render.view import make_view

TEXELS_PER_M = 8.0
TILE = 256
MAX_HEIGHT_M = 400.0  # the map spans 655 m, which must reach the ground
SUN_HEIGHT_M = 20_000.0  # far enough for parallel rays, near enough for float32
APPARENT_DISTANCE_M = 25.0  # shadows are cast by the level of detail that serves here


def bake_shadows(scene: Scene) -> Shadows:
    geometry, ground, light = scene.geometry, scene.ground, scene.light
    if not (scene.has_shadows and light.colours[0].any()):
        return Shadows(np.full((2, 2), 65535, np.uint16), ground.origin, TEXELS_PER_M, 0.0)
    spheres = geometry.cells.sphere[:-1]
    ceiling_z = max(float((spheres[:, 2] - spheres[:, 3]).min()), -MAX_HEIGHT_M)
    # Slide every point along its sunray to z = 0. The map then lies square on the ground, and
    # grows with the world's area whichever way the sun stands.
    slide = np.eye(3)
    slide[:2, 2] = -light.to_sun[:2] / light.to_sun[2]
    focal_px = SUN_HEIGHT_M * TEXELS_PER_M
    project = np.diag([focal_px, focal_px, 1.0]) @ slide
    to_eye = light.to_sun * (SUN_HEIGHT_M / -light.to_sun[2])
    detail = float(np.linalg.norm(to_eye)) / APPARENT_DISTANCE_M

    margin_m = 16.0
    origin = ground.origin - np.float32(margin_m)
    size_m = np.array(ground.cover.shape) / ground.texels_per_m + 2 * margin_m
    tiles = np.ceil(size_m * TEXELS_PER_M / TILE).astype(int)
    top = np.empty(tiles * TILE, np.uint16)
    lists = draw_lists(len(geometry.instances.model))
    canvas = make_canvas(TILE, TILE)
    band = Band(0, TILE - 1)
    for tile in np.ndindex(*tiles):
        north, east = np.array(tile) * TILE
        middle = origin + (np.array([north, east]) + (TILE - 1) / 2) / TEXELS_PER_M
        view = make_view(project, np.append(middle, 0) + to_eye, TILE, TILE, detail, np.inf)
        draws = lists.ordered[: cull(geometry, view, lists)]
        rasterise(geometry, view, draws, light.to_sun, canvas, band)
        depth = 1 / np.maximum(canvas.nearness[:, :TILE].T, 1e-9)
        steps = (depth - (SUN_HEIGHT_M + ceiling_z)) / SHADOW_STEP_M
        top[north : north + TILE, east : east + TILE] = np.clip(steps, 0, 65535)
    return Shadows(top, origin, TEXELS_PER_M, ceiling_z)
