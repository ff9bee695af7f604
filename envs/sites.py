"""Where an episode takes place when a scene file, or AirSim, stands in for a seeded world."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from envs.backend import Backend
from envs.route import SPACING_M, Route
from envs.scene_file import SceneTruth
from envs.sim.embedded import EmbeddedBackend

RUN_OUT_M = 5.0  # the route must go on past the goal, for the vehicle to aim at
MOST_FLOWN = 0.8  # of a scene's route, so that seeds have room to vary the start


def stretch_of(route: Route, seed: int, length_m: float) -> Route:
    """One scene is one world, so a seed picks where to start. Odd seeds go the other way."""
    usable_m = route.length_m - RUN_OUT_M
    length_m = min(length_m, MOST_FLOWN * usable_m)
    start_m = np.random.default_rng([seed, 3]).uniform(0, usable_m - length_m)
    order = slice(None, None, -1 if seed % 2 else 1)
    return Route(route.points[order].copy(), route.width[order].copy(), start_m, length_m)


def _straight_on(position: np.ndarray, yaw: float, length_m: float) -> Route:
    along = np.arange(0, length_m + RUN_OUT_M, SPACING_M)
    points = position + np.outer(along, [np.cos(yaw), np.sin(yaw), 0])
    return Route(points, np.full(len(along), np.inf), 0.0, length_m)


def open_site(
    backend: Any,
    scene: SceneTruth,
    seed: int,
    length_m: float,
    height_m: float,
    class_names: Sequence[str],
    vehicles: int = 1,
) -> tuple[Backend, Route]:
    """The route lies on the ground. Where the scene has none, it is a line from the spawn point."""
    file, route = scene.file, scene.route
    if route:
        recorded_m = height_m if file.route_height_m is None else file.route_height_m
        route = stretch_of(
            route._replace(points=route.points + np.array([0, 0, recorded_m])), seed, length_m
        )
    if backend == "embedded":
        from envs.worlds.catalogue import build_world

        if not (file.world and route):
            raise ValueError(
                "this scene is not one that Skyloop generated, so it needs --backend airsim://HOST:PORT"
            )
        world = build_world(
            file.world.name, file.world.seed, "standard", file.world.conditions
        ).world
        return EmbeddedBackend(world, vehicles), route

    from envs.airsim.backend import AirSimBackend
    from envs.rotations import yaw_of

    remote = AirSimBackend(backend, file, vehicles, class_names)
    if route is None:
        truth = remote.truth()
        route = _straight_on(truth.position[0], float(yaw_of(truth.orientation[0])), length_m)
    elif scene.is_about_vehicle:
        route = route._replace(points=route.points + remote.origins[0])
    points = route.points

    def ground_z(at: np.ndarray) -> np.ndarray:
        return points[((at[:, None, :2] - points[:, :2]) ** 2).sum(axis=2).argmin(axis=1), 2]

    remote.ground_z = ground_z
    return remote, route
