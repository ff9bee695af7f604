"""Every world by name, for those that serve or export one."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import msgspec

from envs.forest_settings import TrailSettings
from envs.route import Route
from envs.scene_file import Generated
from envs.settings import checked
from envs.sim.world import World
from envs.worlds.forest import build_forest


@dataclass(frozen=True)
class Built:
    world: World
    route: Route
    recipe: Generated


def _forest(seed: int, suite: str, fixed: Mapping[str, Any]) -> Built:
    conditions = checked(TrailSettings, {"suite": suite, "forest": fixed}).conditions(seed)
    forest = build_forest(seed, conditions)
    return Built(
        forest.world, forest.route, Generated("forest", seed, msgspec.to_builtins(conditions))
    )


WORLDS: dict[str, Callable[[int, str, Mapping[str, Any]], Built]] = {"forest": _forest}


def build_world(name: str, seed: int, suite: str, fixed: Mapping[str, Any]) -> Built:
    """`fixed` holds conditions, in place of those that the suite draws."""
    if name not in WORLDS:
        raise ValueError(f"there is no world {name!r}; there are: {', '.join(WORLDS)}")
    return WORLDS[name](seed, suite, fixed)
