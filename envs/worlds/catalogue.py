"""Every world by name, for those that serve or export one."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from envs.field_settings import RoadSettings
from envs.forest_settings import TrailSettings
from envs.formation_settings import FormationSettings
from envs.landmark_settings import LandmarkSettings
from envs.patrol_settings import PatrolSettings
from envs.route import SPACING_M, Route
from envs.scene_file import Generated, SceneFile, write_scene
from envs.settings import TaskSettings, checked
from envs.sim.world import World
from envs.worlds.airspace import build_airspace
from envs.worlds.district import build_district
from envs.worlds.field import build_field
from envs.worlds.forest import build_forest
from envs.worlds.seaside import build_seaside

# A builder takes a seed and conditions. What it returns has a world and a route, and may have any
# of a scene file's other truths.
WORLDS: dict[str, tuple[type[TaskSettings], Callable[[int, Any], Any]]] = {
    "forest": (TrailSettings, build_forest),
    "field": (RoadSettings, build_field),
    "district": (PatrolSettings, build_district),
    "seaside": (LandmarkSettings, build_seaside),
    "airspace": (FormationSettings, build_airspace),
}
ON_A_PATH = ("forest", "field")


@dataclass(frozen=True)
class Built:
    world: World
    route: Route
    truth: SceneFile

    @property
    def road(self) -> np.ndarray | None:
        """(along, across, 3), where the route is a path on the ground and not a line in the air."""
        if not (self.truth.world and self.truth.world.name in ON_A_PATH):
            return None
        route = self.route
        along = np.arange(len(route.points)) * SPACING_M - route.start_m
        return np.stack(
            [route.beside(along, share * route.width) for share in np.linspace(-0.5, 0.5, 5)],
            axis=1,
        )

    def write_scene(self, path: Path) -> None:
        write_scene(path, self.route, self.truth)


def build_world(name: str, seed: int, suite: str, fixed: Mapping[str, Any]) -> Built:
    """`fixed` holds conditions, in place of those that the suite draws."""
    if name not in WORLDS:
        raise ValueError(f"there is no world {name!r}; there are: {', '.join(WORLDS)}")
    settings, build = WORLDS[name]
    conditions = checked(settings, {"suite": suite, name: fixed}).conditions(seed)
    made = build(seed, conditions)
    truth = SceneFile(
        route_height_m=0.0,
        classes=made.world.mesh_patterns,
        world=Generated(name, seed, msgspec.to_builtins(conditions)),
        **{
            key: getattr(made, key)
            for key in ("actors", "landmarks", "patrol_area")
            if hasattr(made, key)
        },
    )
    return Built(made.world, made.route, truth)
