"""Images with their true masks and lines, from poses along a road."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from envs.backend import Actor, Backend, Frame
from envs.field_settings import CARRIER, RoadSettings
from envs.rotations import from_quaternion
from envs.route import Route
from envs.sim.world import upright
from envs.worlds.field.classes import CLASS_NAMES
from perception.segmentation.classes import BACKGROUND, CLASSES

RANGES_M = np.linspace(1, 3, 5)  # where the line is judged, ahead of the camera
LEVEL_M = 0.02  # a level road's height varies less, from the rear wheels to the last point
SETTLING_S = 0.05
SKY_M = 5000.0  # AirSim draws its sky further off than this
_TO_PAPER = np.full(256, BACKGROUND, np.uint8)
_TO_PAPER[: len(CLASS_NAMES)] = [CLASSES.index(name) for name in CLASS_NAMES]


@dataclass(frozen=True)
class View:
    image: np.ndarray
    mask: np.ndarray | None  # None in a scene that names no classes
    line: np.ndarray  # the centre line's offset to the right at RANGES_M; NaN if someone hides it
    width_m: float
    is_level: bool


def true_mask(frame: Frame) -> np.ndarray | None:
    """A mesh that a scene file does not name is background."""
    if frame.classes is None or frame.depth is None:
        return None
    mask = _TO_PAPER[frame.classes]
    mask[(frame.classes == 0) & (frame.depth < SKY_M)] = BACKGROUND
    return mask


def ride(
    backend: Backend,
    route: Route,
    actors: Sequence[Actor],
    settings: RoadSettings,
    seed: int,
    count: int,
    varied: bool,
) -> Iterator[View]:
    """Views spread along the road. In half of them, someone or something stands on or near it.

    A `varied` ride is for training: it strays further, and is busier.
    """
    rng = np.random.default_rng([seed, 2])
    straying_m, glance, company = (0.16, 0.17, 0.45) if varied else (0.06, 0.05, 0.11)
    backend.command(np.zeros((1, 4)))
    for index in range(count):
        along = (index + rng.uniform()) / count * route.length_m
        ahead = 1.8 + rng.exponential(4 + 3 * varied, len(actors))
        aside = rng.normal(0, 0.7 + 0.6 * varied, len(actors))
        is_present = rng.uniform(size=len(actors)) < company
        spots = route.beside(np.where(is_present, along + ahead, along - 10), aside)
        backend.move(actors, upright(spots.reshape(-1, 3), rng.uniform(0, 7, len(actors))))

        position = route.beside(along, rng.normal(0, straying_m)) - [0, 0, CARRIER.ride_m]
        yaw = float(route.heading(along)) + rng.normal(0, glance)
        backend.reset(0, position, yaw, int(rng.integers(2**62)))
        backend.advance(SETTLING_S)
        frame = backend.capture(0, settings.camera, truth=True)

        road = route.point(along + np.arange(-0.5, 6, 0.1))
        body = from_quaternion(backend.truth().orientation[0])
        forward, right, _ = ((road - frame.position) @ body).T
        line = np.interp(RANGES_M, np.maximum.accumulate(forward), right, right=np.nan)
        if (is_present & (ahead < 5.5) & (np.abs(aside) < 1.8)).any():
            line[:] = np.nan
        is_level = bool(np.ptp(road[forward <= RANGES_M[-1], 2]) < LEVEL_M)
        yield View(frame.image, true_mask(frame), line, float(route.width_at(along)), is_level)
