"""Agents that fly a planned route with no GPS.

After each action, `reports()` gives where the agent thinks it is: north, east, and the covariance's
three entries, which are 0 if it has none. Frames with no fix give no report.
"""

from dataclasses import dataclass
from itertools import cycle
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

import agents
from agents.flying import GAIN, Observation, velocity_action
from perception.camera import Lens
from perception.detection.boxes import Detections, as_detections
from perception.detection.dither import DITHERS, NO_DITHER, Dither
from perception.localization.designs import CLASSES
from perception.localization.fixes import Sighting, centre_fix, outline_fixes
from perception.localization.navigator import Navigator

LEAD_S = 0.45  # the drone turns this long after it is told to
RAMP_MPS2 = 2.5
# Chosen on training seeds. The paper has no loop, so its agent gets a plain one.
FIX_SHARE, JUMP_M = 0.3, 6.0


def sighting_of(
    found: Detections, lens: Lens, observation: Observation, height_m: float
) -> Sighting:
    """`height_m` is the plan's, which tells where the ground is."""
    down_m = float(observation["plan"][0, 2] + height_m - observation["altimeter"][0])
    return Sighting(
        found,
        lens,
        observation["camera_rotation"].astype(float),
        down_m,
        observation["landmarks"].astype(float),
    )


def acceleration_of(observation: Observation) -> np.ndarray:
    """North and east."""
    return Rotation.from_euler("xyz", observation["attitude"]).apply(
        observation["imu"][3:].astype(float)
    )[:2]


@dataclass
class Pilot:
    """Flies the plan from wherever `locate` says that it is. Alone, that is dead reckoning."""

    speed_mps: float
    height_m: float
    period_s: float

    def reset(self) -> None:
        self.navigator: Navigator | None = None
        self._index, self._pace, self._reports = 0, 0.0, list[list[float]]()

    def reports(self) -> list[list[float]]:
        return self._reports

    def correct(self, navigator: Navigator, observation: Observation) -> None:
        self._reports = [[*navigator.place, *navigator.covariance[[0, 0, 1], [0, 1, 1]]]]

    def locate(self, observation: Observation) -> np.ndarray:
        if self.navigator:
            self.navigator.coast(acceleration_of(observation), self.period_s)
        self.navigator = self.navigator or Navigator(
            len(CLASSES), observation["plan"][0, :2], spread_mps=0.01
        )
        self.correct(self.navigator, observation)
        return self.navigator.place

    def __call__(self, observation: Observation) -> np.ndarray:
        here = complex(*self.locate(observation))
        plan = observation["plan"][:, :2].astype(float) @ [1, 1j]
        steps = np.diff(plan)
        window = np.arange(max(self._index - 10, 0), min(self._index + 20, len(steps)))
        self._index = index = int(window[np.abs(plan[window] + steps[window] / 2 - here).argmin()])
        self._pace = min(self._pace + RAMP_MPS2 * self.period_s, self.speed_mps)
        ahead = steps[min(index + round(LEAD_S * self._pace / abs(steps[0])), len(steps) - 1)]
        along = steps[index] / abs(steps[index])
        wanted = (
            self._pace * ahead / abs(ahead)
            - 1j * along * GAIN * ((here - plan[index]) / along).imag
        )
        sink = GAIN * (observation["altimeter"][0] - self.height_m)
        return velocity_action(
            np.array([wanted.real, wanted.imag, sink]),
            observation["attitude"][2],
            float(np.angle(ahead)),
        )


class Oracle(Pilot):
    """Perceives perfectly: it takes the environment's state-only observation."""

    def locate(self, observation: Observation) -> np.ndarray:
        self._reports = [[*observation["position"][:2].tolist(), 0, 0, 0]]
        return observation["position"][:2]


@dataclass
class Sighted(Pilot):
    model: agents.Model
    lens: Lens
    found: Any = None  # the latest boxes, to draw

    def reset(self) -> None:
        super().reset()
        agents.reset(self.model)

    def sight(self, observation: Observation, dither: Dither = NO_DITHER) -> Sighting:
        self.found = dither.undo(
            as_detections(self.model(dither.apply(observation["image"])), CLASSES), self.lens.size
        )
        return sighting_of(self.found, self.lens, observation, self.height_m)


class PaperPilot(Sighted):
    """Moves towards each fix, unless it is a jump, and reckons between them."""

    def correct(self, navigator: Navigator, observation: Observation) -> None:
        fix = centre_fix(self.sight(observation))
        self._reports = [] if fix is None else [[*fix, 0, 0, 0]]
        if fix is not None and np.hypot(*(gap := fix - navigator.place)) < JUMP_M:
            navigator.state[:4] += np.concatenate(
                [FIX_SHARE * gap, 0.1 * FIX_SHARE**2 * gap / self.period_s]
            )


class BestPilot(Sighted):
    def reset(self) -> None:
        super().reset()
        self._dithers = cycle(DITHERS)

    def correct(self, navigator: Navigator, observation: Observation) -> None:
        navigator.correct(outline_fixes(self.sight(observation, next(self._dithers))))
        super().correct(navigator, observation)
