"""`Skyloop/Landmarks-v0`."""

from typing import Any

import numpy as np
from gymnasium import spaces

from envs.landmark_flight import PLAN_POINTS, LandmarkFlight, landmark_map
from envs.landmark_settings import LandmarkSettings
from envs.sim.embedded import EmbeddedBackend
from envs.sites import open_site
from envs.task import TaskEnv, image_space, shaped, vector
from envs.worlds.seaside import build_seaside
from envs.worlds.seaside.landmarks import CLASS_NAMES, LANDMARKS


class LandmarksEnv(TaskEnv[LandmarkSettings, LandmarkFlight]):
    """Fly a planned route with no GPS, by the landmarks that a gimbal camera sees.

    Actions: forward and right speed as shares of 8 m/s, down speed as a share of 4 m/s, and yaw
    rate in rad/s. The speed that the autopilot holds drifts from the one asked for.

    Observations: `image`, and the noisy `camera_rotation` that it was taken at; `imu`, averaged
    over the step; `attitude`; `altimeter`; `landmarks`, each kind's centre and size, or zeros; and
    the `plan`, 256 points from where the flight began. With `observation="state"` nothing is
    rendered, and the true `position` takes the place of the first two.

    Reward: progress along the route, 1 a step at `speed`, falling to 0 from the centre line to the
    corridor's edge; -10 for a failure.

    Start: `reset(seed=n)` builds world n. The drone hovers over the head of the route.

    End: `info["event"]` is "goal", "collision", "off_route" (2 m to either side) or "agent_error"
    (an action that is not finite), which terminate, or "timeout" (1.5 times the planned time, and
    10 s), which truncates.

    Arguments: `observation`, `interventions`, `world`, `backend` and `scene`, as for the forest
    trail; and the fields of `LandmarkSettings`.
    """

    settings_kind = LandmarkSettings

    def _spaces(self) -> tuple[spaces.Space[Any], spaces.Space[Any]]:
        sizes = {
            "imu": (6,),
            "attitude": (3,),
            "altimeter": (1,),
            "landmarks": (len(LANDMARKS), 6),
            "plan": (PLAN_POINTS, 3),
        }
        seen = {"camera_rotation": vector(3, 3), "image": image_space(self.settings.camera)}
        every: dict[str, spaces.Space[Any]] = {name: vector(*size) for name, size in sizes.items()}
        return spaces.Dict(
            every | ({"position": vector(3)} if self.setup.state_only else seen)
        ), spaces.Box(-1, 1, (4,), np.float32)

    def _open(self, world: int) -> LandmarkFlight:
        setup, settings = self.setup, self.settings
        conditions = settings.conditions(world)
        if setup.scene:
            landmarks = landmark_map(setup.scene.file.landmarks)
            backend, route = open_site(
                setup.backend,
                setup.scene,
                world,
                conditions.length_m,
                settings.height_m,
                CLASS_NAMES,
            )
        else:
            seaside = build_seaside(world, conditions)
            backend = EmbeddedBackend(seaside.world)
            route = seaside.route
            landmarks = landmark_map(seaside.landmarks)
        camera = settings.camera.as_on(setup.backend)
        return LandmarkFlight(
            backend,
            route,
            landmarks,
            settings,
            conditions.sensor_drift,
            camera,
            setup.state_only,
            setup.intervenes,
        )

    def _start(self, is_first: bool) -> tuple[Any, dict[str, Any]]:
        return self.task.start(self.np_random)

    def step(self, action: np.ndarray) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        return self.task.step(shaped(action, (4,), "three speeds and a yaw rate"))

    def render(self) -> Any:
        return self.task.backend.capture(0, self.task.camera).image if self.render_mode else None
