"""The embedded simulator, behind the backend interface."""

from collections.abc import Sequence

import numpy as np

from envs import rotations
from envs.backend import Camera, Frame, Readings, Truth
from envs.sim import fleet
from envs.sim.bodies import quadrotor_body
from envs.sim.camera import photograph
from envs.sim.collisions import NOTHING
from envs.sim.quadrotor import GRAVITY, Airframe
from envs.sim.sensors import SensorNoise, read_sensors
from envs.sim.stage import Stage
from envs.sim.world import World


class EmbeddedBackend:
    """Quadrotors in one world.

    With `together` they see and hit one another. Without, each flies as if it were alone, which is
    how a vector environment shares a world.
    """

    def __init__(self, world: World, vehicles: int = 1, together: bool = False) -> None:
        self.stage = Stage(world)
        self.fleet = fleet.make_fleet(vehicles)
        self.airframe, self.noise = Airframe(), SensorNoise()
        if together:
            nowhere = np.zeros((vehicles, 3, 4))
            self.fleet.body[:] = self.stage.add(
                quadrotor_body(self.airframe), nowhere, (0.3, 0.3, 0.3)
            )

    def reset(self, vehicle: int, position: np.ndarray, yaw: float, seed: int) -> None:
        state, body = self.fleet, self.fleet.body[vehicle]
        for values in state:
            values[vehicle] = 0
        state.position[vehicle], state.orientation[vehicle] = (
            position,
            rotations.quaternion(0, 0, yaw),
        )
        state.rotors[vehicle] = self.airframe.mass_kg * GRAVITY / 4
        state.seed[vehicle], state.body[vehicle] = seed, body

    def command(self, commands: np.ndarray) -> None:
        self.fleet.setpoint[:] = commands

    def advance(self, seconds: float) -> None:
        weather = self.stage.world.weather
        north, east, down = map(float, weather.wind)
        wind = north, east, down
        fleet.advance(
            self.fleet,
            self.airframe,
            self.stage.solids,
            wind,
            float(weather.gust_mps),
            float(seconds),
        )

    def capture(
        self, vehicle: int, camera: Camera, truth: bool = False, boxes_of: Sequence[int] = ()
    ) -> Frame:
        state, geometry = self.fleet, self.stage.geometry
        orientation = state.orientation[vehicle]
        body = rotations.from_quaternion(orientation)
        turn_rate = body @ state.rates[vehicle]
        carrier = body
        if camera.gimbal:
            carrier = rotations.from_angles(0, 0, float(rotations.yaw_of(orientation)))
            turn_rate *= [0, 0, 1]
        rotation = carrier @ camera.mount
        if state.body.any():
            poses = geometry.instances.pose.copy()
            poses[state.body - 1, :, :3] = [rotations.from_quaternion(q) for q in state.orientation]
            poses[state.body - 1, :, 3] = state.position
            poses[state.body[vehicle] - 1] = 0  # its own camera sits inside it
            geometry = geometry._replace(instances=geometry.instances._replace(pose=poses))
        return photograph(
            self.stage.world,
            camera,
            state.position[vehicle] + body @ camera.position,
            rotation,
            seed=int(state.seed[vehicle] + state.tick[vehicle]),
            turn_rate=turn_rate @ rotation,
            geometry=geometry,
            truth=truth,
            boxes_of=boxes_of,
        )

    def sense(self) -> Readings:
        return read_sensors(self.fleet, self.stage.solids.terrain, self.noise)

    def truth(self) -> Truth:
        state = self.fleet
        return Truth(
            state.position.copy(),
            state.orientation.copy(),
            state.velocity.copy(),
            state.rates.copy(),
            state.hit != NOTHING,
        )

    def close(self) -> None:
        """There is nothing to release."""
