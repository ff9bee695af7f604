"""Images of aircraft, each set up to show one situation."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from numpy.random import Generator
from scipy.spatial.distance import pdist, squareform

from envs.backend import Actor, Backend, Camera
from envs.formation_settings import FormationSettings
from envs.gltf import PARKED
from envs.rotations import from_angles
from envs.sim.embedded import EmbeddedBackend
from envs.worlds.airspace import build_airspace
from envs.worlds.airspace.flyers import AIRCRAFT_LABELS, TANKER
from perception.aircraft.designs import CLASSES
from perception.detection.boxes import Labels
from scenarios.harness.detection import labels_of

Span = tuple[float, float]
ROAMING_M, TREETOPS_M = 120.0, 12.0


class Staging(NamedTuple):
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
LEVEL = Staging()
BIRDS = Staging(size_px=(6, 36), roll_deg=(0, 35), climb_deg=(0, 20))
AIRCRAFT_SHARE = 0.44  # of a crowd, for each kind; the rest are birds
CROWD = {"aircraft": 40, "birds": 12}
COUNTS = (5, 10, 25, 70, 110, 110)  # of flyers tried in a view
CROWD_SIZES_PX = (0, 0.36, 0.7, 0.91, 1), (10, 18, 45, 90, 150)  # by quantile
ELBOW_ROOM = 0.36  # between centres, as a share of both sizes together


class Shot:
    """A camera somewhere in the sky, and the flyers put before it."""

    def __init__(
        self,
        actors: Sequence[Actor],
        camera: Camera,
        origin: np.ndarray,
        height_m: float,
        rng: Generator,
    ) -> None:
        self.actors, self.camera, self.rng = actors, camera, rng
        self.yaw, self.floor = rng.uniform(0, 2 * math.pi), origin[2] - TREETOPS_M
        self.position = origin + np.array([*rng.uniform(-ROAMING_M, ROAMING_M, 2), -height_m])
        self._focal_px = camera.matrix[0, 0]
        halves = camera.matrix[:2, 2] / camera.matrix.diagonal()[:2]
        self._axes = from_angles(0, 0, self.yaw) @ camera.mount * [1, *halves]
        self.poses = np.tile(PARKED, (len(actors), 1, 1))
        self.spare = {
            kind: rng.permutation(
                [index for index, each in enumerate(actors) if each.kind == kind]
            ).tolist()
            for kind in ("tanker", "receiver", "bird")
        }

    def put(
        self, kind: str, spot: Sequence[float], staging: Staging, is_needed: bool = True
    ) -> None:
        """At a spot from (-1, -1) to (1, 1), seen from any side. One that would be among the
        trees is moved if it is needed, and otherwise left out."""
        if not self.spare[kind]:
            return
        rng, index = self.rng, self.spare[kind].pop()
        size_px = math.exp(rng.uniform(math.log(staging.size_px[0]), math.log(staging.size_px[1])))
        ray = self._axes @ (1, *spot)
        depth = max(self.actors[index].size) * self._focal_px / size_px
        clear = max(self.floor - self.position[2], 5) / max(ray[2], 1e-9)
        if depth > clear and not is_needed:
            return
        place = self.position + ray * (min(depth, clear) if size_px > 20 else depth)
        place[2] = min(place[2], self.floor)  # a small one must stay small, so it rises
        roll, climb = (
            math.radians(rng.uniform(*each)) * (1 if rng.integers(2) else -1)
            for each in (staging.roll_deg, staging.climb_deg)
        )
        heading = self.yaw + (rng.normal(0, 0.5) if rng.uniform() < 0.5 else rng.uniform(0, 7))
        self.poses[index, :, :3], self.poses[index, :, 3] = from_angles(roll, climb, heading), place

    def take(self, backend: Backend) -> tuple[np.ndarray, Labels]:
        backend.move(self.actors, self.poses)
        backend.reset(0, self.position, self.yaw, int(self.rng.integers(2**62)))
        frame = backend.capture(0, self.camera, boxes_of=AIRCRAFT_LABELS)
        return frame.image, labels_of(frame, TANKER)


def stage(
    backend: Backend,
    actors: Sequence[Actor],
    origin: np.ndarray,
    settings: FormationSettings,
    staging: Staging,
    count: int,
    rng: Generator,
) -> tuple[np.ndarray, Labels]:
    """A row of aircraft, the kinds by turns, and some birds."""
    camera = replace(settings.camera, pitch_deg=rng.uniform(*staging.pitch_deg))
    shot = Shot(actors, camera, origin, settings.height_m * rng.uniform(0.9, 1.3), rng)
    room = max(0.85 - staging.size_px[1] / camera.height, 0)
    for number, slot in enumerate(rng.permutation(count)):
        across = 1.7 * ((slot + rng.uniform(0.3, 0.7)) / count - 0.5)
        shot.put(CLASSES[number % 2], (across, rng.uniform(-room, room)), staging)
    for _ in range(rng.integers(5)):
        shot.put("bird", rng.uniform(-0.9, 0.9, 2).tolist(), BIRDS)
    return shot.take(backend)


def _crowd(rng: Generator, frame: np.ndarray) -> Iterator[tuple[str, list[float], float]]:
    """Kinds, spots and sizes, the largest first, each where it has room."""
    count = COUNTS[rng.integers(len(COUNTS))]
    kinds = (rng.random(count) / AIRCRAFT_SHARE).astype(int)
    sizes = np.interp(rng.random(count), *CROWD_SIZES_PX)
    low, high = np.log(BIRDS.size_px)
    sizes = np.where(kinds < len(CLASSES), sizes, np.exp(rng.uniform(low, high, count)))
    spots = rng.uniform(-0.95, 0.95, (count, 2))
    is_near = squareform(pdist(spots * frame / 2)) < ELBOW_ROOM * (sizes + sizes[:, None])
    is_free = np.ones(count, bool)
    for index in np.argsort(-sizes).tolist():
        if is_free[index]:
            is_free &= ~is_near[index]
            yield (*CLASSES, "bird")[kinds[index]], spots[index].tolist(), sizes[index]


def training_views(seed: int, count: int) -> Iterator[tuple[np.ndarray, Labels]]:
    """Skies from near empty to crowded, with all sizes mixed.

    Only shape tells the kinds apart, and a network that sees few aircraft a step never learns it.
    One that sees only crowds, or one size at a time, judges each aircraft by its neighbours.
    """
    settings = FormationSettings(suite="hard" if seed % 7 < 1 else "standard", airspace=CROWD)
    airspace = build_airspace(seed, settings.conditions(seed))
    backend, rng = EmbeddedBackend(airspace.world), np.random.default_rng([seed, 2])
    rolled = SITUATIONS["rolled"]
    for _ in range(count):
        pitch_deg = rng.uniform(-45, -15) if rng.uniform() < 0.27 else rng.uniform(-8, 22)
        camera = replace(settings.camera, pitch_deg=pitch_deg)
        shot = Shot(airspace.actors, camera, np.zeros(3), rng.uniform(25, 55), rng)
        for kind, spot, size_px in _crowd(rng, np.array([camera.width, camera.height])):
            like = BIRDS if kind == "bird" else rolled if rng.random() < 0.3 else LEVEL
            shot.put(kind, spot, like._replace(size_px=(size_px, size_px)), is_needed=False)
        yield shot.take(backend)
