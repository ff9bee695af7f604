"""Terraced hills, with a narrow concrete road through their fields."""

from envs.worlds.field.build import Field, build_field
from envs.worlds.field.conditions import Conditions

__all__ = ["Conditions", "Field", "build_field"]
