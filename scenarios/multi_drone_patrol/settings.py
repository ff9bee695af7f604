"""The scenario's parameters: the environment's, and its own."""

from typing import Annotated, Literal

from msgspec import Meta

from envs.patrol_settings import POSE_NOISE_M, PatrolSettings
from perception.registration import Detector
from scenarios.harness.records import System


class Settings(PatrolSettings, frozen=True):
    views: Annotated[int, Meta(ge=1, le=100_000)] = 45  # scored offline in each world, at most
    features: Detector = "surf"
    fusion: Literal["paper", "best"] = "paper"  # for a user's detector
    look_again: bool = True
    curves: bool = True  # whether to fly the other formations too

    @property
    def pose_spread_m(self) -> float:
        """On the ground, where an error in attitude adds to one in position."""
        return 1.15 * POSE_NOISE_M * self.pose_noise

    def tracks(self, system: System) -> bool:
        return system.source == "best" or (system.is_users and self.fusion == "best")
