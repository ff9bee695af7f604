"""Where an episode takes place when a scene file, or AirSim, stands in for a seeded world."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from envs.backend import Backend
from envs.route import RUN_OUT_M, Route, straight_route
from envs.scene_file import SceneTruth
from envs.sim.car import Chassis
from envs.sim.embedded import QUADROTOR, EmbeddedBackend
from envs.sim.quadrotor import Airframe

MOST_FLOWN = 0.8  # of a scene's route, so that seeds have room to vary the start


def stretch_of(route: Route, seed: int, length_m: float) -> Route:
    """One scene is one world, so a seed picks where to start. Odd seeds go the other way."""
    usable_m = route.length_m - RUN_OUT_M
    length_m = min(length_m, MOST_FLOWN * usable_m)
    start_m = np.random.default_rng([seed, 3]).uniform(0, usable_m - length_m)
    order = slice(None, None, -1 if seed % 2 else 1)
    return Route(route.points[order].copy(), route.width[order].copy(), start_m, length_m)


def open_site(
    backend: Any,
    scene: SceneTruth,
    seed: int,
    length_m: float,
    height_m: float,
    class_names: Sequence[str],
    vehicles: int = 1,
    design: Airframe | Chassis = QUADROTOR,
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
        return EmbeddedBackend(world, vehicles, design=design), route

    from envs.airsim.backend import AirSimBackend
    from envs.rotations import yaw_of

    remote = AirSimBackend(backend, file, vehicles, class_names)
    if remote.mode != (mode := "Car" if isinstance(design, Chassis) else "Multirotor"):
        remote.close()
        raise ValueError(
            f"AirSim is in {remote.mode} mode, and this task needs {mode} mode; "
            "`skyloop airsim settings` writes a settings.json that fits"
        )
    if route is None:
        truth = remote.truth()
        route = straight_route(truth.position[0], float(yaw_of(truth.orientation[0])), length_m)
    elif scene.is_about_vehicle:
        route = route._replace(points=route.points + remote.origins[0])
    points = route.points

    def ground_z(at: np.ndarray) -> np.ndarray:
        return points[((at[:, None, :2] - points[:, :2]) ** 2).sum(axis=2).argmin(axis=1), 2]

    remote.ground_z = ground_z
    return remote, route
