"""`Skyloop/FieldRoad-v0`."""

from typing import Any

import numpy as np
from gymnasium import spaces

from envs.field_settings import CARRIER, RoadSettings
from envs.road_drive import RoadDrive
from envs.sim.embedded import EmbeddedBackend
from envs.sites import open_site
from envs.task import TaskEnv, image_space, sensor_spaces, shaped, vector
from envs.worlds.field import build_field
from envs.worlds.field.classes import CLASS_NAMES


class FieldRoadEnv(TaskEnv[RoadSettings, RoadDrive]):
    """Drive a carrier along a narrow road, and wait for whatever crosses it.

    Actions: speed as a share of `speed`, where 0 brakes; and steering to the right, as a share of
    0.6 rad.

    Observations: `image`; `imu` (gyroscope, accelerometer); `attitude`; `gps` (position, velocity);
    and `altimeter`. With `observation="state"` nothing is rendered, and they are five true values:
    the offset right of the centre line, the road's heading and bearing from the nose, the speed,
    and the clear distance ahead, up to 10 m.

    Reward: progress along the road, 1 a step at full speed, falling to 0 from the centre line to
    the edge; -10 for a failure.

    Start: `reset(seed=n)` builds world n and starts at the head of its road. `reset()` stays in the
    world, and starts anywhere on the first 80% of it.

    End: `info["event"]` is "goal", "collision", "off_road" (its middle is past the edge) or
    "agent_error" (an action that is not finite), which terminate, or "timeout" (1.5 times the time
    at full speed, 5 s, and 12 s for each crossing), which truncates.

    Arguments: `observation`, `interventions`, `world`, `backend` and `scene`, as for the forest
    trail; and the fields of `RoadSettings`.
    """

    settings_kind = RoadSettings

    def _spaces(self) -> tuple[spaces.Space[Any], spaces.Space[Any]]:
        seen = spaces.Dict(sensor_spaces() | {"image": image_space(self.settings.camera)})
        return vector(5) if self.setup.state_only else seen, spaces.Box(-1, 1, (2,), np.float32)

    def _open(self, world: int) -> RoadDrive:
        setup, conditions = self.setup, self.settings.conditions(world)
        if setup.scene:
            backend, route = open_site(
                setup.backend,
                setup.scene,
                world,
                conditions.length_m,
                CARRIER.ride_m,
                CLASS_NAMES,
                design=CARRIER,
            )
            actors = setup.scene.file.actors
        else:
            field = build_field(world, conditions)
            backend = EmbeddedBackend(field.world, design=CARRIER)
            route = field.route
            actors = field.actors
        return RoadDrive(
            backend,
            route,
            actors,
            self.settings,
            conditions.crossings,
            setup.state_only,
            setup.intervenes,
        )

    def _start(self, is_first: bool) -> tuple[Any, dict[str, Any]]:
        along = 0.0 if is_first else self.np_random.uniform(0, 0.8 * self.task.route.length_m)
        return self.task.start(self.np_random, along)

    def step(self, action: np.ndarray) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        return self.task.step(shaped(action, (2,), "speed and steering"))
