"""Images with their true boxes."""

import math
from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from envs.backend import Frame
from envs.motion import Courses
from envs.patrol_settings import PatrolSettings
from envs.sim.embedded import EmbeddedBackend
from envs.worlds.district import build_district
from envs.worlds.district.classes import FIRST_TARGET, TARGET_LABELS
from perception.detection.boxes import Labels

LEAST_VISIBLE = 0.25
SLIVER_PX = 6  # a box that the frame's edge cuts thinner than this is ignored too


def labels_of(frame: Frame) -> Labels:
    """AirSim does not say how much of a target shows, so there none counts as hidden."""
    boxes = frame.boxes
    assert boxes is not None
    low, high = boxes.xyxy[:, :2], boxes.xyxy[:, 2:]
    is_cut = (low <= 0) | (high >= frame.image.shape[1::-1])
    is_ignored = (boxes.visible < LEAST_VISIBLE) | (is_cut & (high - low < SLIVER_PX)).any(axis=1)
    return Labels(boxes.xyxy.astype(float), boxes.label - FIRST_TARGET, is_ignored, boxes.instance)


def training_views(seed: int, count: int) -> Iterator[tuple[np.ndarray, Labels]]:
    """From anywhere over a district, at varied heights and tilts."""
    settings = PatrolSettings(suite="hard" if seed % 7 < 2 else "standard")
    district, rng = (
        build_district(seed, settings.conditions(seed)),
        np.random.default_rng([seed, 2]),
    )
    backend, courses = EmbeddedBackend(district.world), Courses(district.actors)
    for _ in range(count):
        backend.move(courses.actors, courses.poses(rng.uniform(0, 100)))
        tilt_deg = rng.uniform(0, 50) if rng.uniform() < 0.3 else rng.uniform(0, 15)
        tilted = replace(settings, tilt_deg=tilt_deg).camera_of(int(rng.choice([0, 2])))
        height_m = (
            settings.height_m * rng.uniform(0.75, 1.2) * math.cos(math.radians(tilt_deg)) ** 0.3
        )
        spot = district.route.beside(rng.uniform(0, district.route.length_m), rng.uniform(-32, 32))
        backend.reset(0, spot - [0, 0, height_m], rng.uniform(0, 7), int(rng.integers(2**62)))
        frame = backend.capture(0, tilted, boxes_of=TARGET_LABELS)
        yield frame.image, labels_of(frame)
