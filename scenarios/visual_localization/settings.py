"""The scenario's parameters: the environment's, and its own."""

from typing import Annotated, Literal

from msgspec import Meta

from envs.landmark_settings import LandmarkSettings
from scenarios.harness.records import System


class Settings(LandmarkSettings, frozen=True):
    views: Annotated[int, Meta(ge=3, le=100_000)] = 30  # aimed at landmarks, for Table 3
    hovers: Annotated[int, Meta(ge=0, le=1000)] = 3  # at each of its angles, for the filter
    method: Literal["paper", "best"] = "paper"  # for a user's detector
    curves: bool = True  # whether to try other angles and heights, and off-axis views

    def filters(self, system: System) -> bool:
        return system.source == "best" or (system.is_users and self.method == "best")
