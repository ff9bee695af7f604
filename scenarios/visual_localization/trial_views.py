"""Where the camera stands for each trial."""

import math
from dataclasses import dataclass
from itertools import product

import msgspec
import numpy as np

from envs.backend import Camera, Frame
from envs.landmark_flight import LandmarkFlight
from envs.worlds.seaside.landmarks import LANDMARK_LABELS
from scenarios.visual_localization.settings import Settings
from scenarios.visual_localization.training_views import viewpoint

ANGLES, MORE_ANGLES, MORE_HEIGHTS = (45, 60, 90), (30, 75), (20, 40, 60)
CURVE_VIEWS = 4  # at each other angle and height, and off the axis
OFF_AXIS = 0.3  # of the height, at most


@dataclass(frozen=True)
class Trial:
    label: int
    angle_deg: int
    height_m: float
    is_off_axis: bool = False
    hovers: bool = False


def plan_trials(task: LandmarkFlight, settings: Settings, rng: np.random.Generator) -> list[Trial]:
    """Table 3's come first. The landmarks take turns."""
    if not len(labels := rng.permutation(np.flatnonzero(task.landmarks[:, 3])).tolist()):
        return []
    each, height_m = settings.views // len(ANGLES), settings.height_m
    trials = [
        Trial(labels[(n + 3 * index) % len(labels)], angle, height_m, hovers=n < settings.hovers)
        for index, angle in enumerate(ANGLES)
        for n in range(each)
    ]
    others = [(angle, height_m, False) for angle in MORE_ANGLES] + [
        (angle, height_m, True) for angle in ANGLES
    ]
    others += [
        (angle, height, False)
        for angle, height in product((45, 90), MORE_HEIGHTS)
        if height != height_m
    ]
    return trials + [
        Trial(labels[n % len(labels)], *kind)
        for kind, n in product(others, range(CURVE_VIEWS * settings.curves))
    ]


def take_view(task: LandmarkFlight, trial: Trial, rng: np.random.Generator) -> tuple[Camera, Frame]:
    target, yaw = task.landmarks[trial.label, :3].astype(float), rng.uniform(0, 2 * math.pi)
    target[:2] += rng.uniform(-1, 1, 2) * OFF_AXIS * trial.height_m * trial.is_off_axis / 2**0.5
    task.backend.reset(
        0,
        viewpoint(target, task.ground_down - trial.height_m, trial.angle_deg, yaw),
        yaw,
        int(rng.integers(2**62)),
    )
    camera = msgspec.structs.replace(task.camera, pitch_deg=-trial.angle_deg)
    return camera, task.backend.capture(0, camera, boxes_of=LANDMARK_LABELS)
