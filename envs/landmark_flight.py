"""The rules of flying a route by landmarks, with no GPS."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.random import Generator

from envs.backend import Backend, Camera, Truth
from envs.feed import Feed, Pacing
from envs.landmark_settings import ATTITUDE_NOISE_RAD, HEIGHT_NOISE_M, LandmarkSettings
from envs.rotations import from_angles, from_quaternion, to_angles
from envs.route import Route
from envs.scene_file import Landmark
from envs.sim.quadrotor import GRAVITY
from envs.task import FULL_ACTION, ending_of
from envs.worlds.seaside.landmarks import LANDMARKS

FAILURES = ("collision", "off_route")
PLAN_POINTS = 256
ACCELEROMETER_MPS2, GYROSCOPE_RADPS = 0.05, 0.005
BIAS_LASTS_S = 20.0
# With no GPS, the autopilot knows its own speed only by integrating, so what it holds drifts.
SPEED_DRIFT = 0.03  # m/s in one second


class Instruments:
    """An IMU that averages over each step, an attitude estimate and an altimeter."""

    def __init__(self, noise: float, drift: float, rng: Generator) -> None:
        self.rng, self.drift = rng, drift
        self.spreads = noise * np.repeat(
            [GYROSCOPE_RADPS, ACCELEROMETER_MPS2, ATTITUDE_NOISE_RAD, HEIGHT_NOISE_M], [3, 3, 3, 1]
        )
        self.bias = rng.normal(0, drift, len(self.spreads))
        self.velocity = np.zeros(3)

    def read(self, truth: Truth, ground_down: float, seconds: float) -> dict[str, np.ndarray]:
        kept, body = math.exp(-seconds / BIAS_LASTS_S), from_quaternion(truth.orientation[0])
        self.bias = kept * self.bias + self.rng.normal(
            0, self.drift * math.sqrt(1 - kept**2), len(self.bias)
        )
        force = ((truth.velocity[0] - self.velocity) / seconds - [0, 0, GRAVITY]) @ body
        self.velocity = truth.velocity[0]
        exact = np.hstack(
            [truth.angular_velocity[0], force, to_angles(body), ground_down - truth.position[0, 2]]
        )
        read = (exact + self.spreads * (self.bias + self.rng.normal(size=len(exact)))).astype(
            np.float32
        )
        return {"imu": read[:6], "attitude": read[6:9], "altimeter": read[9:]}

    def camera_rotation(self, true: np.ndarray) -> np.ndarray:
        return (
            from_angles(*(self.spreads * (self.bias + self.rng.normal(size=len(self.bias))))[6:9])
            @ true
        )


def landmark_map(landmarks: Sequence[Landmark]) -> np.ndarray:
    """(kinds, 6): centres and sizes, and zeros for a kind that is absent."""
    table = np.zeros((len(LANDMARKS), 6), np.float32)
    for each in landmarks:
        if (name := each.name.lower().replace("_", " ")) not in LANDMARKS or table[
            LANDMARKS.index(name)
        ].any():
            raise ValueError(
                f"the landmark {each.name!r} must be one, and the only one, of:"
                f" {', '.join(LANDMARKS)}"
            )
        table[LANDMARKS.index(name)] = [*each.centre, *each.size]
    return table


class LandmarkFlight:
    def __init__(
        self,
        backend: Backend,
        route: Route,
        landmarks: np.ndarray,
        settings: LandmarkSettings,
        drift: float,
        camera: Camera,
        state_only: bool,
        intervenes: bool,
    ) -> None:
        self.backend = backend
        self.route = route
        self.landmarks = landmarks
        self.settings = settings
        self.drift, self.state_only, self.intervenes = drift, state_only, intervenes
        self.camera = camera
        self.pacing = Pacing(settings)
        self.ground_down = float(route.point(0.0)[2])

    def start(self, rng: Generator) -> tuple[Any, dict[str, Any]]:
        self.rng, self.steps = rng, 0
        self._place(0.0)
        return self._observation(), self._info("")

    def _place(self, along: float) -> None:
        """The plan then starts here, which tells an agent where it is."""
        settings, seed = self.settings, int(self.rng.integers(2**62))
        self.plan = self.route.point(
            np.linspace(along, self.route.length_m + 4, PLAN_POINTS)
        ).astype(np.float32)
        self.plan[:, 2] = self.ground_down - settings.height_m
        self.backend.reset(0, self.plan[0].astype(float), float(self.route.heading(along)), seed)
        self.instruments = Instruments(settings.sensor_noise, self.drift, self.rng)
        self.feed = Feed[dict[str, np.ndarray]](
            self.pacing.delay_steps, settings.camera.drop_rate * (not self.state_only), seed
        )
        self.along, self.speed_error = along, np.zeros(4)
        self._locate()
        self._perceive()

    def _locate(self) -> None:
        self.truth = self.backend.truth()
        along, offsets = self.route.locate(self.truth.position, np.array([self.along]))
        self.along, self.offset = float(along[0]), float(offsets[0])

    def _advance(self, seconds: float) -> None:
        self.backend.advance(seconds)
        self._locate()

    def _look(self) -> dict[str, np.ndarray]:
        if self.state_only:
            return {"position": self.truth.position[0].astype(np.float32)}
        frame = self.backend.capture(0, self.camera)
        return {
            "image": frame.image,
            "camera_rotation": self.instruments.camera_rotation(frame.rotation).astype(np.float32),
        }

    def _perceive(self) -> None:
        self.feed.take(self._look)

    def _observation(self) -> dict[str, np.ndarray]:
        known = {"landmarks": self.landmarks, "plan": self.plan, **self.feed.current}
        return {name: each.copy() for name, each in known.items()} | self.instruments.read(
            self.truth, self.ground_down, self.pacing.period_s
        )

    def _info(self, event: str) -> dict[str, Any]:
        return {
            "time_s": self.steps * self.pacing.period_s,
            "position": self.truth.position[0].copy(),
            "orientation": self.truth.orientation[0].copy(),
            "along_m": self.along,
            "offset_m": self.offset,
            "event": event,
        }

    def step(self, action: np.ndarray) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        is_invalid, before = not np.isfinite(action).all(), self.along
        self.speed_error[:2] += self.rng.normal(0, SPEED_DRIFT * self.pacing.period_s**0.5, 2)
        self.backend.command(
            (np.nan_to_num(action).clip(-1, 1) * FULL_ACTION + self.speed_error)[None]
        )
        self.pacing.step(self._advance, self._perceive)
        self.steps += 1
        straying = abs(self.offset) / (float(self.route.width_at(self.along)) / 2)
        happened = {
            "agent_error": is_invalid,
            "collision": bool(self.truth.collided[0]),
            "off_route": straying > 1,
            "goal": self.along >= self.route.length_m,
            "timeout": (
                self.steps * self.pacing.period_s
                >= 1.5 * self.route.length_m / self.settings.speed + 10
            ),
        }
        end = ending_of(happened, self.intervenes)
        progress = (self.along - before) / (self.settings.speed * self.pacing.period_s)
        reward = end.reward(min(progress, 1) * (max(1 - straying, 0) if progress > 0 else 1))
        info = self._info(end.event)
        if end.needs_rescue:
            self._place(max(self.along, 0))
        return self._observation(), reward, end.terminated, end.truncated, info
