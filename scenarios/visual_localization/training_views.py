"""Images to learn the landmarks from."""

import math
from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from envs.landmark_settings import LandmarkSettings
from envs.rotations import from_angles
from envs.sim.embedded import EmbeddedBackend
from envs.worlds.seaside import build_seaside
from envs.worlds.seaside.landmarks import FIRST_LANDMARK, LANDMARK_LABELS
from perception.detection.boxes import Labels
from scenarios.harness.detection import labels_of


def viewpoint(target: np.ndarray, down: float, angle_deg: float, yaw: float) -> np.ndarray:
    """From where, at that `down`, a camera dipped by the angle has the target in its centre."""
    axis = from_angles(0, -math.radians(angle_deg), yaw)[:, 0]
    return target + axis * (down - target[2]) / axis[2]


def training_views(seed: int, count: int) -> Iterator[tuple[np.ndarray, Labels]]:
    """Most have a landmark somewhere in the frame."""
    settings = LandmarkSettings(suite="hard" if seed % 7 < 2 else "standard")
    seaside, rng = build_seaside(seed, settings.conditions(seed)), np.random.default_rng([seed, 2])
    backend = EmbeddedBackend(seaside.world)
    for index in range(count):
        angle_deg, yaw = min(rng.uniform(28, 98), 90), rng.uniform(0, 7)
        height_m = rng.uniform(26, 34) if rng.uniform() < 0.5 else rng.uniform(20, 62)
        target = np.array(seaside.landmarks[index % len(seaside.landmarks)].centre)
        target[:2] += rng.normal(0, 0.17 * height_m, 2)
        backend.reset(
            0, viewpoint(target, -height_m, angle_deg, yaw), yaw, int(rng.integers(2**62))
        )
        frame = backend.capture(
            0, replace(settings.camera, pitch_deg=-angle_deg), boxes_of=LANDMARK_LABELS
        )
        yield frame.image, labels_of(frame, FIRST_LANDMARK)
