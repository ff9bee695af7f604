"""`Skyloop/Patrol-v0`, and the same task for PettingZoo."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import cv2
import msgspec
import numpy as np
from gymnasium import spaces

from envs.patrol_settings import PatrolSettings
from envs.route import RUN_OUT_M, straight_route
from envs.scene_file import SceneTruth
from envs.sim.embedded import EmbeddedBackend
from envs.sites import open_site
from envs.task import TaskEnv, image_space, sensor_spaces, shaped, vector
from envs.team_sweep import MOST_IN_VIEW, TeamSweep
from envs.worlds.district import build_district
from envs.worlds.district.classes import CLASS_NAMES

if TYPE_CHECKING:
    from envs.patrol_parallel import ParallelPatrol


def _with_route(scene: SceneTruth) -> SceneTruth:
    """With no route of its own, a scene is swept along the length of its patrol area."""
    if scene.route or len(scene.file.patrol_area) < 3:
        return scene
    corners = cv2.boxPoints(cv2.minAreaRect(np.array(scene.file.patrol_area, np.float32)))
    side = max(np.diff(corners[:3], axis=0), key=lambda each: float(each @ each))
    start = np.append(corners.mean(axis=0) - side / 2, 0)
    route = straight_route(
        start, float(np.arctan2(side[1], side[0])), max(float(np.hypot(*side)) - RUN_OUT_M, 10)
    )
    return replace(scene, route=route, file=msgspec.structs.replace(scene.file, route_height_m=0.0))


class PatrolEnv(TaskEnv[PatrolSettings, TeamSweep]):
    """Sweep a strip of a district with a team, line abreast. Each array has a row for each drone.

    Actions: forward and right speed as shares of 8 m/s, down speed as a share of 4 m/s, and yaw
    rate in rad/s.

    Observations, as they reach the middle drone: `image`; `camera_pose`, a noisy 3×4 rotation and
    position; the image's `age`; and `heard`, which is 0, like the rest, for a message that is lost.
    Then `imu`, `attitude`, `gps`, `altimeter`, the `clock`, and the `plan`: where the lane starts,
    its heading and length, and the speed. With `observation="state"` nothing is rendered, and
    `targets` has the number, class, north and east of each one within a frame, padded with -1.

    Reward: 1 for each target in the strip that first comes within a frame; -10 for a failure.

    Start: `reset(seed=n)` builds world n. Each drone hovers at the head of its lane.

    End: `info["event"]` is "goal", "collision" or "agent_error" (an action that is not finite),
    which terminate, or "timeout" (1.5 times the planned time, and 10 s), which truncates.

    Arguments: `observation`, `interventions`, `world`, `backend` and `scene`, as for the forest
    trail; and the fields of `PatrolSettings`.
    """

    settings_kind = PatrolSettings

    def drone_spaces(self, *count: int) -> dict[str, spaces.Space[Any]]:
        sizes = {"camera_pose": (3, 4), "age": (1,), "heard": (1,), "plan": (6,), "clock": (1,)}
        seen = sensor_spaces(*count) | {name: vector(*count, *size) for name, size in sizes.items()}
        if self.setup.state_only:
            return seen | {"targets": spaces.Box(-1e4, 1e7, (MOST_IN_VIEW, 4), np.float32)}
        return seen | {"image": image_space(self.settings.camera, *count)}

    def _spaces(self) -> tuple[spaces.Space[Any], spaces.Space[Any]]:
        count = self.settings.drones
        return spaces.Dict(self.drone_spaces(count)), spaces.Box(-1, 1, (count, 4), np.float32)

    def _open(self, world: int) -> TeamSweep:
        setup, settings = self.setup, self.settings
        conditions, area = settings.conditions(world), []
        if setup.scene:
            scene = _with_route(setup.scene)
            backend, route = open_site(
                setup.backend,
                scene,
                world,
                conditions.length_m,
                settings.height_m,
                CLASS_NAMES,
                settings.drones,
            )
            actors, area = scene.file.actors, scene.file.patrol_area
        else:
            district = build_district(world, conditions)
            backend = EmbeddedBackend(district.world, settings.drones, together=True)
            route, actors = district.route, district.actors
        return TeamSweep(backend, route, actors, area, settings, setup.state_only, setup.intervenes)

    def _start(self, is_first: bool) -> tuple[Any, dict[str, Any]]:
        return self.task.start(self.np_random)

    def step(self, action: np.ndarray) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        return self.task.step(shaped(action, (self.settings.drones, 4), "four numbers a drone"))

    def render(self) -> Any:
        """The views now, side by side."""
        views = (self.task.backend.capture(*each).image for each in enumerate(self.task.cameras))
        return np.hstack(list(views)) if self.render_mode else None


def parallel_env(**arguments: Any) -> "ParallelPatrol":
    """Takes the arguments of `Skyloop/Patrol-v0`."""
    from envs.patrol_parallel import ParallelPatrol

    return ParallelPatrol(PatrolEnv(**arguments))
