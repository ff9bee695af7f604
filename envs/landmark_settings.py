"""The parameters of the landmark task."""

import math
from typing import Annotated, Any, Self

from msgspec import Meta
from msgspec.structs import replace

from envs.backend import Camera, Distortion, Pixels
from envs.settings import TaskSettings
from envs.worlds.seaside.conditions import Conditions

ATTITUDE_NOISE_RAD, HEIGHT_NOISE_M = math.radians(0.2), 0.1


class GimbalCamera(Camera, frozen=True):
    width: Pixels = 512
    height: Pixels = 384
    fov_deg: Annotated[float, Meta(ge=1, le=120)] = 60.0
    pitch_deg: Annotated[float, Meta(ge=-90, le=0)] = -60.0
    gimbal: bool = True
    distortion: Distortion = (-0.14, 0.04, 0.001, -0.0005, 0.0)

    def as_on(self, backend: object) -> Self:
        """AirSim's lens is its own, and does not distort."""
        return self if backend == "embedded" else replace(self, distortion=Camera().distortion)


class LandmarkSettings(TaskSettings, frozen=True):
    control_hz: Annotated[float, Meta(ge=1, le=200)] = 5.0
    speed: Annotated[float, Meta(ge=0.5, le=8)] = 5.0  # m/s
    height_m: Annotated[float, Meta(ge=20, le=120)] = 30.0
    sensor_noise: Annotated[float, Meta(ge=0, le=10)] = (
        1.0  # times 0.2° of attitude, 0.1 m of height
    )
    camera: GimbalCamera = GimbalCamera()
    seaside: dict[str, Any] = {}

    WORLD, CONDITIONS, IN_ANY_SCENE = "seaside", Conditions, ("length_m", "sensor_drift")
