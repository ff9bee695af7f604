"""`Skyloop/AirToAir-v0`."""

from typing import Any

import numpy as np
from gymnasium import spaces

from envs.formation_flight import FormationFlight
from envs.formation_settings import FormationSettings
from envs.sim.embedded import EmbeddedBackend
from envs.sites import open_site
from envs.task import TaskEnv, image_space, sensor_spaces, shaped, vector
from envs.worlds.airspace import build_airspace
from envs.worlds.airspace.flyers import CLASS_NAMES


class AirToAirEnv(TaskEnv[FormationSettings, FormationFlight]):
    """Follow a tanker at a set distance, by the camera, while a receiver crosses the view.

    Actions: forward and right speed as shares of 8 m/s, down speed as a share of 4 m/s, and yaw
    rate in rad/s.

    Observations: `image`; `imu` (gyroscope, accelerometer); `attitude`; `gps` (position, velocity);
    and `altimeter`. With `observation="state"` nothing is rendered, and `tanker` has its true
    offset from the follower and its velocity, in NED, or zeros in an empty sky.

    Reward: 1 a step with the tanker in view at `distance_m`, falling to 0 at none and at twice
    that; -10 for a collision.

    Start: `reset(seed=n)` builds world n. The follower hovers, and the tanker is flying away just
    ahead. `reset()` stays in the world, with other manoeuvres.

    End: `info["event"]` is "collision" or "agent_error" (an action that is not finite), which
    terminate, or "timeout" (after `duration_s`), which truncates.

    Arguments: `observation`, `world`, `backend` and `scene`, as for the forest trail; and the
    fields of `FormationSettings`. Nothing intervenes: a follower that loses its leader must find
    it.
    """

    settings_kind = FormationSettings

    def _spaces(self) -> tuple[spaces.Space[Any], spaces.Space[Any]]:
        seen = (
            {"tanker": vector(6)}
            if self.setup.state_only
            else {"image": image_space(self.settings.camera)}
        )
        return spaces.Dict({**sensor_spaces(), **seen}), spaces.Box(-1, 1, (4,), np.float32)

    def _open(self, world: int) -> FormationFlight:
        setup, settings = self.setup, self.settings
        conditions = settings.conditions(world)
        if setup.scene:
            backend, route = open_site(
                setup.backend, setup.scene, world, 20.0, settings.height_m, CLASS_NAMES
            )
            actors = setup.scene.file.actors
        else:
            airspace = build_airspace(world, conditions)
            backend = EmbeddedBackend(airspace.world)
            route = airspace.route
            actors = airspace.actors
        return FormationFlight(
            backend, route, actors, settings, conditions.agility, setup.state_only
        )

    def _start(self, is_first: bool) -> tuple[Any, dict[str, Any]]:
        return self.task.start(self.np_random)

    def step(self, action: np.ndarray) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        return self.task.step(shaped(action, (4,), "three speeds and a yaw rate"))
