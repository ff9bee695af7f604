"""The parameters of the forest trail task."""

from typing import Annotated, Any

from msgspec import Meta

from envs.backend import Camera
from envs.settings import TaskSettings
from envs.worlds.forest.conditions import Conditions

LOOK_AHEAD_M = 4.0  # the trail's bearing is that of the centre line this far on


class TrailCamera(Camera, frozen=True):
    pitch_deg: Annotated[float, Meta(ge=-90, le=90)] = -10.0


class TrailSettings(TaskSettings, frozen=True):
    speed: Annotated[float, Meta(ge=0.1, le=15)] = 2.0  # m/s
    height_m: Annotated[float, Meta(ge=0.5, le=10)] = 1.5  # above the ground
    camera: TrailCamera = TrailCamera()
    forest: dict[str, Any] = {}

    WORLD, CONDITIONS, IN_ANY_SCENE = "forest", Conditions, ("length_m",)
