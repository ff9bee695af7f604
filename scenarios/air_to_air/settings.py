"""The scenario's parameters: the environment's, and its own."""

from typing import Annotated, Literal

from msgspec import Meta

from envs.formation_settings import FormationSettings
from scenarios.harness.records import System


class Settings(FormationSettings, frozen=True):
    views: Annotated[int, Meta(ge=4, le=100_000)] = 32  # scored offline in each world
    method: Literal["paper", "best"] = "paper"  # for a user's detector
    curves: bool = True  # whether to score by roll and by size too

    def tracks(self, system: System) -> bool:
        return system.source == "best" or (system.is_users and self.method == "best")
