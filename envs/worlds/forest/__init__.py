"""A forest with a trail through it."""

from envs.worlds.forest.build import Forest, build_forest
from envs.worlds.forest.conditions import Conditions

__all__ = ["Conditions", "Forest", "build_forest"]
