"""The scenario's parameters: the environment's, and its own."""

from typing import Annotated

from msgspec import Meta

from agents.trail import SLOWING, YAW_GAIN
from envs.backend import Share
from envs.forest_settings import TrailSettings


class Settings(TrailSettings, frozen=True):
    views: Annotated[int, Meta(ge=3, le=100_000)] = 120  # scored offline in each world
    yaw_gain: Annotated[float, Meta(ge=0, le=1e4)] = YAW_GAIN
    slowing: Share = SLOWING
