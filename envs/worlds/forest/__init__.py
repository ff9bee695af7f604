"""A forest with a trail through it."""

from envs.worlds.forest.build import Forest, build_forest
from envs.worlds.forest.conditions import Conditions, Suite, draw_conditions

__all__ = ["Conditions", "Forest", "Suite", "build_forest", "draw_conditions"]
