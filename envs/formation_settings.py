"""The parameters of the air-to-air task."""

from typing import Annotated, Any

from msgspec import Meta

from envs.backend import Camera, Pixels
from envs.settings import TaskSettings
from envs.worlds.airspace.conditions import Conditions


class NoseCamera(Camera, frozen=True):
    width: Pixels = 512
    height: Pixels = 288
    fov_deg: Annotated[float, Meta(ge=1, le=120)] = 70.0
    gimbal: bool = True


class FormationSettings(TaskSettings, frozen=True):
    control_hz: Annotated[float, Meta(ge=1, le=200)] = 5.0
    speed: Annotated[float, Meta(ge=1, le=6.5)] = 5.0  # the tanker's usual, m/s
    distance_m: Annotated[float, Meta(ge=8, le=80)] = 15.0  # to hold behind it
    height_m: Annotated[float, Meta(ge=25, le=120)] = 30.0  # the tanker's usual
    duration_s: Annotated[float, Meta(ge=1, le=3600)] = 60.0
    camera: NoseCamera = NoseCamera()
    airspace: dict[str, Any] = {}

    WORLD, CONDITIONS, IN_ANY_SCENE = "airspace", Conditions, ("agility",)
