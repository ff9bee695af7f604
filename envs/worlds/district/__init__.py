"""A town's streets, car parks and buildings, with traffic, to be seen from the air."""

from envs.worlds.district.build import District, build_district
from envs.worlds.district.conditions import Conditions

__all__ = ["Conditions", "District", "build_district"]
