"""A district by the sea, with ten landmarks along a route."""

from envs.worlds.seaside.build import Seaside, build_seaside
from envs.worlds.seaside.conditions import Conditions

__all__ = ["Conditions", "Seaside", "build_seaside"]
