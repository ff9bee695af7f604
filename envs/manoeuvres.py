"""The flights of a tanker, of a receiver that crosses behind and before it, and of birds."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from envs.backend import Actor
from envs.formation_settings import FormationSettings
from envs.gltf import PARKED
from envs.rotations import from_angles, wrapped
from envs.sim.quadrotor import GRAVITY

STEP_S = 0.1
ROAMING_M = 110.0  # from the origin, past which the tanker turns back
BARREL_S = 3.0


def _waves(rng: Generator, times: np.ndarray, periods_s: tuple[float, float]) -> np.ndarray:
    """From -1 to 1."""
    return np.sin(
        2 * np.pi * times[:, None] / rng.uniform(*periods_s, 2) + rng.uniform(0, 7, 2)
    ) @ [0.6, 0.4]


def _with_attitudes(
    rng: Generator, times: np.ndarray, path: np.ndarray, agility: float
) -> np.ndarray:
    """(n, 6): it banks into its turns, rocks its wings, and now and then rolls right round."""
    north, east, down = np.gradient(path, STEP_S, axis=0).T
    yaw, speed = np.unwrap(np.arctan2(east, north)), np.hypot(north, east)
    roll = np.arctan(3 * speed * np.gradient(yaw, STEP_S) / GRAVITY) + 0.3 * agility * _waves(
        rng, times, (4, 9)
    )
    for start in rng.uniform(0, times[-1], rng.poisson(agility * times[-1] / 45)):
        roll += (
            rng.choice([-1, 1])
            * np.pi
            * (1 - np.cos(np.pi * ((times - start) / BARREL_S).clip(0, 1)))
        )
    return np.column_stack([path, roll, np.arctan2(-down, speed), yaw])


def _lead(
    rng: Generator,
    times: np.ndarray,
    start: np.ndarray,
    heading: float,
    speed_mps: float,
    agility: float,
) -> tuple[np.ndarray, np.ndarray]:
    """The tanker's path, and its heading."""
    speeds = speed_mps * (1 + 0.28 * min(agility, 1.4) * _waves(rng, times, (10, 25)))
    turns, places, headings = 0.2 * agility * _waves(rng, times, (12, 30)), [0j], [heading]
    for speed, turn in zip(speeds[1:], turns[1:], strict=True):
        straying = min(max(abs(places[-1]) / ROAMING_M - 0.8, 0), 1)
        homewards = np.clip(wrapped(float(np.angle(-places[-1])) - headings[-1]), -0.3, 0.3)
        headings.append(headings[-1] + STEP_S * ((1 - straying) * turn + straying * homewards))
        places.append(places[-1] + STEP_S * speed * np.exp(1j * headings[-1]))
    climbs = 5 * min(agility, 1.5) * _waves(rng, times, (18, 40))
    return start + np.column_stack(
        [np.real(places), np.imag(places), climbs[0] - climbs]
    ), np.array(headings)


class Manoeuvres:
    def __init__(
        self,
        actors: Sequence[Actor],
        start: np.ndarray,
        heading: float,
        settings: FormationSettings,
        agility: float,
        rng: Generator,
    ) -> None:
        self.actors, kinds = actors, [actor.kind for actor in actors]
        self.tanker, self.receiver = (
            kinds.index(kind) if kind in kinds else None for kind in ("tanker", "receiver")
        )
        self.times = times = np.arange(0, settings.duration_s + 2, STEP_S)
        lead, headings = _lead(rng, times, start, heading, settings.speed, agility)
        flights = {self.tanker: lead}
        # The receiver weaves across the view, from nearer than the tanker to well beyond it.
        ahead = 9 + 14 * _waves(rng, times, (25, 50))
        aside = 9 * np.sin(2 * np.pi * times / rng.uniform(11, 16) + rng.uniform(0, 7))
        # Clear of the tanker.
        below = rng.choice([-1, 1]) * (0.6 + 2.2 * np.exp(-((ahead / 6) ** 2)))
        offset = (ahead + 1j * aside) * np.exp(1j * headings)
        flights[self.receiver] = lead + np.column_stack([offset.real, offset.imag, below])
        for index in (index for index, kind in enumerate(kinds) if kind == "bird"):
            centre = lead[rng.integers(len(lead))] + rng.normal(0, [12, 12, 4])
            circle = rng.uniform(8, 20) * np.exp(
                1j * (rng.choice([-0.35, 0.35]) * times + rng.uniform(0, 7))
            )
            flights[index] = centre + np.column_stack([circle.real, circle.imag, np.sin(times / 2)])
        self.flights = {
            index: _with_attitudes(rng, times, path, agility)
            for index, path in flights.items()
            if index is not None
        }

    def poses(self, time_s: float) -> np.ndarray:
        """(actors, 3, 4)."""
        row, share = divmod(min(time_s, self.times[-2]) / STEP_S, 1)
        poses = np.tile(PARKED, (len(self.actors), 1, 1))
        for index, flight in self.flights.items():
            state = flight[int(row)] * (1 - share) + flight[int(row) + 1] * share
            poses[index] = np.column_stack([from_angles(*state[3:]), state[:3]])
        return poses
