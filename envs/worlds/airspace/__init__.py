"""Open country, and the aircraft and birds that fly over it."""

from envs.worlds.airspace.build import Airspace, build_airspace
from envs.worlds.airspace.conditions import Conditions

__all__ = ["Airspace", "Conditions", "build_airspace"]
