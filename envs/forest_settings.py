"""The parameters of the forest trail task."""

from typing import Annotated, Any, ClassVar

import msgspec
from msgspec import Meta, Struct

from envs.backend import Camera
from envs.worlds.forest.conditions import Conditions, Suite, draw_conditions

LOOK_AHEAD_M = 4.0  # the trail's bearing is that of the centre line this far on


class TrailCamera(Camera, frozen=True):
    pitch_deg: Annotated[float, Meta(ge=-90, le=90)] = -10.0


class TrailSettings(Struct, frozen=True, forbid_unknown_fields=True):
    suite: Suite = "standard"
    speed: Annotated[float, Meta(ge=0.1, le=15)] = 2.0  # m/s
    control_hz: Annotated[float, Meta(ge=1, le=200)] = 10.0
    height_m: Annotated[float, Meta(ge=0.5, le=10)] = 1.5  # above the ground
    latency: Annotated[float, Meta(ge=0, le=5)] = 0.0  # the age of each image, s
    camera: TrailCamera = TrailCamera()
    forest: dict[str, Any] = {}  # conditions to fix, in place of those that the suite draws

    OPTIONAL_KEYS: ClassVar = tuple(f"forest.{name}" for name in Conditions.__struct_fields__)

    def __post_init__(self) -> None:
        self.conditions(0)

    def conditions(self, seed: int) -> Conditions:
        drawn = msgspec.structs.asdict(draw_conditions(seed, self.suite))
        return msgspec.convert(drawn | self.forest, Conditions)
