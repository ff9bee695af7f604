"""Labelled images, taken as the paper's hiker took them."""

import math
from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace
from numpy.random import Generator

from envs.backend import Backend, Camera, Frame
from envs.forest_settings import LOOK_AHEAD_M, TrailSettings
from envs.route import Route
from perception.trail.data import View
from perception.trail.estimates import LINE_M

SIDE_CAMERA = math.radians(30)


def _any_camera(rng: Generator, camera: Camera) -> Camera:
    """Some other rig, so that a model also works on cameras that it has not met."""
    return replace(
        camera,
        height=int(camera.width * rng.uniform(0.55, 0.8)),
        fov_deg=rng.uniform(62, 110),
        pitch_deg=rng.uniform(-20, 2),
        position=(0.0, 0.0, rng.uniform(-0.45, 0.45)),
    )


def across_image(points: np.ndarray, frame: Frame, camera: Camera) -> list[float]:
    """Where points show across the image, with -1 and 1 at its edges."""
    forward, right, _ = ((points - frame.position) @ frame.rotation).T
    return (right / np.maximum(forward, 0.01) / math.tan(math.radians(camera.fov_deg) / 2)).tolist()


def walk(
    backend: Backend, route: Route, settings: TrailSettings, seed: int, count: int, varied: bool
) -> Iterator[View]:
    """Views spread along the trail, from cameras 30° right, ahead and 30° left in turn.

    For scoring, the hiker keeps to the trail and carries the scenario's camera. A `varied` walk is
    for training: it strays, looks about more, and swaps cameras.
    """
    rng = np.random.default_rng([seed, 2])
    for index in range(count):
        along = (index + rng.uniform()) / count * route.length_m
        turn = index % 3
        camera: Camera = settings.camera
        half_width = float(np.nan_to_num(route.width_at(along), posinf=0.0)) / 2
        offset = rng.uniform(-0.5, 0.5) * half_width
        glance_deg = 4.0
        if varied:
            offset = float(np.clip(rng.normal(0, 0.45), -half_width - 0.5, half_width + 0.5))
            camera = _any_camera(rng, camera) if rng.uniform() < 0.5 else camera
            glance_deg = 7.0
            tilt = camera.pitch_deg + rng.normal(0, 3)
            camera = replace(camera, roll_deg=rng.normal(0, 4), pitch_deg=tilt)
        position = route.beside(along, offset) - [0, 0, settings.height_m]
        bearing = float(route.bearing(position, along + LOOK_AHEAD_M))
        yaw = bearing + (1 - turn) * SIDE_CAMERA + math.radians(rng.normal(0, glance_deg))
        backend.reset(0, position, yaw, int(rng.integers(2**62)))
        frame = backend.capture(0, camera)
        line = across_image(route.point(along + np.array(LINE_M)), frame, camera)
        yield View(frame.image, turn, (offset, *line))
