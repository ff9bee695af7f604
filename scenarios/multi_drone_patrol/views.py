"""Images with their true boxes."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from envs.motion import Courses
from envs.patrol_settings import PatrolSettings
from envs.sim.embedded import EmbeddedBackend
from envs.team_sweep import TeamSweep
from envs.worlds.district import build_district
from envs.worlds.district.classes import FIRST_TARGET, TARGET_LABELS
from perception.camera import PosedCamera
from perception.detection.boxes import Labels
from perception.team.pipeline import Shot
from scenarios.harness.detection import labels_of, lens_of
from scenarios.multi_drone_patrol.settings import Settings

# Metres to the right of the team's line, and degrees of tilt to the left.
Station = tuple[float, float]
WANDER_M, WANDER_RAD = 0.3, 0.02  # as when holding a station


@dataclass(frozen=True)
class View:
    shot: Shot
    true_camera: PosedCamera
    truth: Labels | None  # only where it is scored


def team_stations(settings: PatrolSettings) -> list[Station]:
    outermost = max(settings.offsets_m[-1], 1e-9)
    return [
        (offset, settings.tilt_deg * offset / outermost) for offset in settings.offsets_m.tolist()
    ]


def instants(task: TeamSweep, settings: Settings) -> tuple[range, range]:
    """Each step of the planned sweep, and those of them that are scored."""
    steps = int(task.length_m / settings.speed * settings.control_hz) + 1
    every = -(-steps // max(settings.views // settings.drones, 1))
    return range(steps), range(min(every, steps) - 1, steps, every)


def look(
    task: TeamSweep,
    settings: Settings,
    stations: Sequence[Station],
    step: int,
    is_scored: bool,
    rng: Generator,
) -> list[View]:
    """One instant of the planned sweep. Time stands still, so one drone stands in for them all."""
    time_s = step / settings.control_hz
    backend = task.backend
    lens = lens_of(settings.camera)
    views = []
    backend.move(task.courses.actors, task.courses.poses(time_s))
    for offset_m, tilt_deg in stations:
        place = task.station(settings.speed * time_s, offset_m) + rng.normal(0, WANDER_M, 3)
        backend.reset(0, place, task.heading + rng.normal(0, WANDER_RAD), int(rng.integers(2**62)))
        frame = backend.capture(0, settings.tilted(tilt_deg), boxes_of=TARGET_LABELS * is_scored)
        pose = np.column_stack([frame.rotation, frame.position])
        shot = Shot(
            frame.image,
            PosedCamera(lens, settings.noisy_pose(pose, rng)),
            float(task.origin[2]),
            settings.features,
        )
        views.append(
            View(
                shot, PosedCamera(lens, pose), labels_of(frame, FIRST_TARGET) if is_scored else None
            )
        )
    return views


def training_views(seed: int, count: int) -> Iterator[tuple[np.ndarray, Labels]]:
    """From anywhere over a district, at varied heights and tilts."""
    settings = PatrolSettings(suite="hard" if seed % 7 < 2 else "standard")
    district = build_district(seed, settings.conditions(seed))
    rng = np.random.default_rng([seed, 2])
    backend, courses = EmbeddedBackend(district.world), Courses(district.actors)
    for _ in range(count):
        backend.move(courses.actors, courses.poses(rng.uniform(0, 100)))
        tilt_deg = rng.uniform(0, 50) if rng.uniform() < 0.3 else rng.uniform(0, 15)
        tilted = settings.tilted(tilt_deg * int(rng.choice([-1, 1])))
        height_m = (
            settings.height_m * rng.uniform(0.75, 1.2) * math.cos(math.radians(tilt_deg)) ** 0.3
        )
        spot = district.route.beside(rng.uniform(0, district.route.length_m), rng.uniform(-32, 32))
        backend.reset(0, spot - [0, 0, height_m], rng.uniform(0, 7), int(rng.integers(2**62)))
        frame = backend.capture(0, tilted, boxes_of=TARGET_LABELS)
        yield frame.image, labels_of(frame, FIRST_TARGET)
