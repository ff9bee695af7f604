"""People, animals and carts that block a road for a while."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np
from numpy.random import Generator

from envs.backend import Actor, Backend
from envs.field_settings import CARRIER, CARRIER_WIDTH_M, RoadSettings
from envs.route import Route
from envs.sim.world import upright

MIN_WARNING_M = 3.0  # nobody steps onto the road closer to the carrier's nose than this
WAITING_M = 0.75  # from the road's edge
KERB_M = 0.3  # anyone this near the edge counts as being in the way
ELBOW_ROOM_M = 0.2
HORIZON_M = 10.0
LONGEST_S = 12.0  # that one crossing holds the carrier up


@dataclass
class Crossing:
    actor: Actor
    along_m: float
    side: int  # 1 goes from left to right
    speed_mps: float
    warning_m: float  # the gap that it means to leave
    pause_s: float
    edge_m: float  # from the middle, where it just touches the road
    halt_m: float
    at_m: float  # from the middle, in its own direction
    stage: Literal["waiting", "entering", "pausing", "leaving", "gone"] = "waiting"

    @property
    def is_alive(self) -> bool:
        return self.actor.kind != "obstacle"


class Crossings:
    """Each actor takes its crossings in turn."""

    def __init__(
        self,
        backend: Backend,
        route: Route,
        actors: Sequence[Actor],
        settings: RoadSettings,
        per_100_m: float,
        from_m: float,
        rng: Generator,
    ) -> None:
        self.backend, self.route, self.settings = backend, route, settings
        span_m = route.length_m - from_m - HORIZON_M
        count = round(per_100_m * (route.length_m - from_m) / 100) if actors and span_m > 0 else 0
        alongs = (
            from_m
            + HORIZON_M
            + (np.arange(count) + rng.uniform(0.1, 0.7, count)) / max(count, 1) * span_m
        )
        first = int(rng.integers(max(len(actors), 1)))
        self.every = [
            self._plan(rng, actors[(first + n) % len(actors)], at) for n, at in enumerate(alongs)
        ]
        self._staged: dict[str, Crossing] = {}
        backstage = route.beside(np.full(len(actors), from_m - 15), 2.0 + np.arange(len(actors)))
        backend.move(actors, upright(backstage.reshape(-1, 3)))
        self._stage(from_m)

    def _plan(self, rng: Generator, actor: Actor, along_m: float) -> Crossing:
        edge_m = (min(float(self.route.width_at(along_m)), 3.0) + actor.size[0]) / 2
        halt_m = rng.uniform(-0.2, 0.2)
        crossing = Crossing(
            actor,
            along_m,
            int(rng.choice([-1, 1])),
            rng.uniform(0.7, 1.3),
            rng.uniform(3.6, 5.5),
            rng.uniform(3, 5),
            edge_m,
            halt_m,
            at_m=-edge_m - WAITING_M,
        )
        if not crossing.is_alive:  # a cart stands there from the start, until it is pulled away
            crossing.at_m = halt_m
        return crossing

    def _place(self, crossing: Crossing, at_m: float) -> tuple[np.ndarray, float]:
        heading = float(self.route.heading(crossing.along_m)) + crossing.side * math.pi / 2
        return self.route.beside(crossing.along_m, crossing.side * at_m), heading

    def _show(self, crossing: Crossing) -> None:
        position, heading = self._place(crossing, crossing.at_m)
        self.backend.move([crossing.actor], upright(position[None], heading))

    def _stage(self, along_m: float) -> None:
        ahead = (each for each in self.every[::-1] if each.along_m > along_m - 3)
        for name, crossing in {each.actor.name: each for each in ahead}.items():
            if self._staged.get(name) is not crossing:
                self._staged[name] = crossing
                self._show(crossing)

    def _gap_m(self, crossing: Crossing, along_m: float) -> float:
        return crossing.along_m - along_m - (CARRIER.length_m + crossing.actor.size[1]) / 2

    def _touches(
        self,
        crossing: Crossing,
        at_m: float,
        carrier: np.ndarray,
        yaw: float,
        margin_m: float = 0.0,
    ) -> bool:
        position, heading = self._place(crossing, at_m)
        length, width, _ = crossing.actor.size
        theirs = (
            (position - carrier)[:2].tolist(),
            (length + 2 * margin_m, width + 2 * margin_m),
            math.degrees(heading),
        )
        ours = (0, 0), (CARRIER.length_m, CARRIER_WIDTH_M), math.degrees(yaw)
        return cv2.rotatedRectangleIntersection(theirs, ours)[0] != cv2.INTERSECT_NONE

    def _is_in_view(self, crossing: Crossing, carrier: np.ndarray, yaw: float) -> bool:
        camera = self.settings.camera
        north, east, _ = self._place(crossing, -crossing.edge_m)[0] - carrier
        seen = complex(north, east) * np.exp(-1j * yaw) - complex(*camera.position[:2])
        return bool(abs(np.degrees(np.angle(seen)) - camera.yaw_deg) < camera.fov_deg / 2)

    def _step(
        self, crossing: Crossing, seconds: float, along_m: float, carrier: np.ndarray, yaw: float
    ) -> None:
        gap_m = self._gap_m(crossing, along_m)
        if crossing.stage == "waiting":
            approach_m = self.settings.speed * WAITING_M / crossing.speed_mps * crossing.is_alive
            is_seen = not crossing.is_alive or self._is_in_view(crossing, carrier, yaw)
            if gap_m < crossing.warning_m + approach_m and is_seen:
                crossing.stage = "entering"
        if crossing.stage == "pausing":
            crossing.pause_s -= seconds
            crossing.stage = "pausing" if crossing.pause_s > 0 else "leaving"
        if crossing.stage not in ("entering", "leaving"):
            return
        goal_m = crossing.halt_m if crossing.stage == "entering" else crossing.edge_m + WAITING_M
        next_m = min(crossing.at_m + crossing.speed_mps * seconds, goal_m)
        steps_on = crossing.at_m <= -crossing.edge_m < next_m
        if steps_on and not (gap_m >= MIN_WARNING_M and self._is_in_view(crossing, carrier, yaw)):
            crossing.side, crossing.at_m, crossing.stage = -crossing.side, -crossing.at_m, "leaving"
        elif next_m == crossing.at_m or not self._is_blocked(crossing, next_m, carrier, yaw):
            crossing.at_m = next_m
            if next_m == goal_m:
                crossing.stage = "pausing" if crossing.stage == "entering" else "gone"
        self._show(crossing)

    def _is_blocked(
        self, crossing: Crossing, next_m: float, carrier: np.ndarray, yaw: float
    ) -> bool:
        """A carrier that stops very close does not pin anyone: they only keep from touching it."""
        is_close = self._touches(crossing, crossing.at_m, carrier, yaw, ELBOW_ROOM_M)
        return self._touches(crossing, next_m, carrier, yaw, 0.0 if is_close else ELBOW_ROOM_M)

    def _near(self, along_m: float) -> list[Crossing]:
        reach_m = HORIZON_M + 2 * self.settings.speed
        return [each for each in self._staged.values() if -3 < each.along_m - along_m < reach_m]

    def advance(self, seconds: float, along_m: float, carrier: np.ndarray, yaw: float) -> None:
        self._stage(along_m)
        for crossing in self._near(along_m):
            self._step(crossing, seconds, along_m, carrier, yaw)

    def struck(
        self, along_m: float, carrier: np.ndarray, yaw: float, reach_m: float
    ) -> Crossing | None:
        """Whom the carrier touches, or would within `reach_m`."""
        near = (each for each in self._near(along_m) if abs(each.along_m - along_m) < 3)
        return next(
            (each for each in near if self._touches(each, each.at_m, carrier, yaw, reach_m)), None
        )

    def clear_away(self, crossing: Crossing) -> None:
        crossing.at_m, crossing.stage = crossing.edge_m + WAITING_M, "gone"
        self._show(crossing)

    def clear_m(self, along_m: float) -> float:
        """From the carrier's nose to the first thing in its way, up to HORIZON_M."""
        gaps = [
            self._gap_m(each, along_m)
            for each in self._near(along_m)
            if abs(each.at_m) < each.edge_m + KERB_M and each.along_m > along_m
        ]
        return min([*gaps, HORIZON_M])
