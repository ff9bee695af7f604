"""The parameters of the field road task."""

from typing import Annotated, Any

from msgspec import Meta

from envs.backend import Camera, Metres, Pixels
from envs.settings import TaskSettings
from envs.sim.car import Chassis
from envs.worlds.field.conditions import Conditions

CARRIER = Chassis()
CARRIER_WIDTH_M = 0.53


class CarrierCamera(Camera, frozen=True):
    """On the carrier's nose, 0.8 m up. Its 1280×720 frames are resized to a square."""

    width: Pixels = 512
    height: Pixels = 512
    stretch: Annotated[float, Meta(ge=0.25, le=4)] = 1280 / 720
    position: tuple[Metres, Metres, Metres] = (0.5, 0.0, -0.38)
    pitch_deg: Annotated[float, Meta(ge=-90, le=90)] = -15.0


class RoadSettings(TaskSettings, frozen=True):
    speed: Annotated[float, Meta(ge=0.1, le=6)] = 2.0  # m/s
    camera: CarrierCamera = CarrierCamera()
    field: dict[str, Any] = {}

    WORLD, CONDITIONS, IN_ANY_SCENE = "field", Conditions, ("length_m", "crossings")
