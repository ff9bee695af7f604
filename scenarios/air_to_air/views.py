"""Images of aircraft, each set up to show one situation."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace
from numpy.random import Generator

from envs.backend import Actor, Backend
from envs.formation_settings import FormationSettings
from envs.motion import PARKED
from envs.rotations import from_angles
from envs.sim.embedded import EmbeddedBackend
from envs.worlds.airspace import build_airspace
from envs.worlds.airspace.flyers import AIRCRAFT_LABELS, TANKER
from perception.detection.boxes import Labels
from scenarios.harness.detection import labels_of

Span = tuple[float, float]
ROAMING_M = 120.0


@dataclass(frozen=True)
class Staging:
    size_px: Span = (24, 70)  # that an aircraft's greatest dimension would span
    pitch_deg: Span = (-5, 20)  # of the camera
    roll_deg: Span = (0, 25)  # of the aircraft, either way
    climb_deg: Span = (0, 12)


SITUATIONS = {
    "large": Staging(size_px=(80, 140)),
    "small": Staging(size_px=(11, 15.5)),
    "cluttered": Staging(pitch_deg=(-45, -24)),
    "rolled": Staging(roll_deg=(45, 180), climb_deg=(0, 60)),
}
ROLLS_DEG, SIZES_PX = (0, 30, 60, 90, 135, 180), (8, 12, 16, 24, 48, 96, 144)
CURVES = {f"roll={each}": Staging(roll_deg=(each, each)) for each in ROLLS_DEG} | {
    f"size={each}": Staging(size_px=(each, each)) for each in SIZES_PX
}


def stage(
    backend: Backend,
    actors: Sequence[Actor],
    origin: np.ndarray,
    settings: FormationSettings,
    stagings: Sequence[Staging],
    rng: Generator,
) -> tuple[np.ndarray, Labels]:
    """An aircraft for each staging, the kinds by turns, seen from any side; and some birds."""
    camera, yaw = (
        replace(settings.camera, pitch_deg=rng.uniform(*stagings[0].pitch_deg)),
        rng.uniform(0, 2 * math.pi),
    )
    position = origin + np.array(
        [*rng.uniform(-ROAMING_M, ROAMING_M, 2), -settings.height_m * rng.uniform(0.9, 1.3)]
    )
    facing, halves = (
        from_angles(0, 0, yaw) @ camera.mount,
        camera.matrix[:2, 2] / camera.matrix.diagonal()[:2],
    )
    poses = np.tile(PARKED, (len(actors), 1, 1))

    def put(index: int, across: float, size_px: float, roll: float, climb: float) -> None:
        depth = max(actors[index].size) * camera.matrix[0, 0] / size_px
        upright = rng.uniform(-1, 1) * max(0.85 - size_px / camera.height, 0)
        ray = facing @ [1, across * halves[0], upright * halves[1]]
        # A far one goes no lower than the treetops, where it would be hidden.
        depth = (
            min(depth, max(origin[2] - 12 - position[2], 5) / max(ray[2], 1e-9))
            if size_px > 20
            else depth
        )
        place = position + ray * depth
        place[2] = min(place[2], origin[2] - 12)
        heading = yaw + (rng.normal(0, 0.5) if rng.uniform() < 0.5 else rng.uniform(0, 7))
        poses[index] = np.column_stack([from_angles(roll, climb, heading), place])

    kinds = [
        rng.permutation([index for index, each in enumerate(actors) if each.kind == kind]).tolist()
        for kind in ("tanker", "receiver", "bird")
    ]
    slots = rng.permutation(len(stagings))
    for number, staging in enumerate(stagings):
        if kinds[number % 2]:
            turns = (
                math.radians(rng.uniform(*each)) * rng.choice([-1, 1])
                for each in (staging.roll_deg, staging.climb_deg)
            )
            across = 1.7 * ((slots[number] + rng.uniform(0.3, 0.7)) / len(stagings) - 0.5)
            put(
                kinds[number % 2].pop(),
                across,
                math.exp(rng.uniform(*np.log(staging.size_px))),
                *turns,
            )
    for index in kinds[2][: rng.integers(5)]:
        put(
            index,
            rng.uniform(-1, 1),
            math.exp(rng.uniform(1.8, 3.6)),
            rng.normal(0, 0.4),
            rng.normal(0, 0.2),
        )
    backend.move(actors, poses)
    backend.reset(0, position, yaw, int(rng.integers(2**62)))
    frame = backend.capture(0, camera, boxes_of=AIRCRAFT_LABELS)
    return frame.image, labels_of(frame, TANKER)


def training_views(seed: int, count: int) -> Iterator[tuple[np.ndarray, Labels]]:
    """Four or six aircraft in each, of every size and attitude."""
    settings = FormationSettings(suite="hard" if seed % 7 < 1 else "standard")
    airspace, rng = (
        build_airspace(seed, settings.conditions(seed)),
        np.random.default_rng([seed, 2]),
    )
    backend = EmbeddedBackend(airspace.world)
    for _ in range(count):
        pitch_deg, is_near = (-45, -15) if rng.uniform() < 0.3 else (-8, 20), rng.uniform() < 0.3
        attitudes = [
            ((0, 180), (0, 60)) if rng.uniform() < 0.35 else ((0, 30), (0, 15))
            for _ in range(4 if is_near else 6)
        ]
        stagings = [
            Staging(
                (55, 150) if is_near else (10, 17) if rng.uniform() < 0.35 else (15, 75),
                pitch_deg,
                *each,
            )
            for each in attitudes
        ]
        yield stage(backend, airspace.actors, np.zeros(3), settings, stagings, rng)
