"""The embedded simulator, behind the backend interface."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise

import numpy as np

from envs import rotations
from envs.backend import Actor, Camera, Frame, Objects, Readings, Truth
from envs.sim.bodies import car_body, quadrotor_body
from envs.sim.camera import photograph
from envs.sim.car import Chassis, advance_cars
from envs.sim.collisions import NOTHING
from envs.sim.fleet import Fleet, make_fleet
from envs.sim.flight import Disturbance, advance_quadrotors
from envs.sim.quadrotor import GRAVITY, Airframe
from envs.sim.render.scene import Geometry
from envs.sim.sensors import SensorNoise, read_sensors
from envs.sim.stage import Stage
from envs.sim.threads import spread_over, thread_count
from envs.sim.world import World, object_name, object_number

QUADROTOR = Airframe()
VEHICLES_A_THREAD = 64  # fewer are not worth waking it for
PAINT = (0.3, 0.3, 0.3)


class EmbeddedBackend:
    """Vehicles of one design in one world.

    With `together` they see and hit one another. Without, each moves as if it were alone, which is
    how a vector environment shares a world.
    """

    def __init__(
        self,
        world: World,
        vehicles: int = 1,
        together: bool = False,
        design: Airframe | Chassis = QUADROTOR,
    ) -> None:
        self.stage = Stage(world)
        self.design = design
        self.together = together
        self.fleet, self.noise = make_fleet(0), SensorNoise()
        self.force = (0.0, 0.0, 0.0)  # on every quadrotor, NED, N
        self.add_vehicles(vehicles)

    def add_vehicles(self, count: int) -> None:
        added, design = make_fleet(count), self.design
        if self.together and count:
            body = car_body(design) if isinstance(design, Chassis) else quadrotor_body(design)
            added.body[:] = self.stage.add(body, np.zeros((count, 3, 4)), PAINT)
        self.fleet = Fleet(*map(np.concatenate, zip(self.fleet, added, strict=True)))

    def resting_z(self, position: np.ndarray) -> float:
        """Of a vehicle's centre, when it stands on the ground there."""
        height = self.design.ride_m if isinstance(self.design, Chassis) else self.design.radius_m
        return float(self.stage.solids.terrain.below(position[None])[0] - height)

    def reset(self, vehicle: int, position: np.ndarray, yaw: float, seed: int) -> None:
        state, body = self.fleet, self.fleet.body[vehicle]
        for values in state:
            values[vehicle] = 0
        state.position[vehicle] = position
        state.orientation[vehicle] = rotations.quaternion(0, 0, yaw)
        state.seed[vehicle], state.body[vehicle] = seed, body
        if isinstance(self.design, Chassis):
            state.position[vehicle, 2] = self.resting_z(position)
        else:
            state.actuators[vehicle] = self.design.mass_kg * GRAVITY / 4

    def command(self, commands: np.ndarray) -> None:
        self.fleet.setpoint[:] = commands

    def _parts(self) -> list[Fleet]:
        """Views of the fleet that threads can move apart from one another."""
        count = len(self.fleet.tick)
        parts = 1 if self.together else min(thread_count(), count // VEHICLES_A_THREAD)
        if parts <= 1:
            return [self.fleet]
        cuts = pairwise(count * part // parts for part in range(parts + 1))
        return [Fleet(*(values[first:end] for values in self.fleet)) for first, end in cuts]

    def advance(self, seconds: float) -> None:
        spread_over(partial(self._advance, float(seconds)), self._parts())

    def _advance(self, seconds: float, fleet: Fleet) -> None:
        solids, weather = self.stage.solids, self.stage.world.weather
        if isinstance(self.design, Chassis):
            advance_cars(fleet, self.design, solids, seconds)
        else:
            north, east, down = map(float, weather.wind)
            outside = Disturbance((north, east, down), float(weather.gust_mps), self.force)
            advance_quadrotors(fleet, self.design, solids, outside, seconds)

    def move(self, actors: Sequence[Actor], poses: np.ndarray) -> None:
        self.stage.move(np.array([object_number(actor.name) for actor in actors], int), poses)

    def seen_by(self, vehicle: int | None) -> Geometry:
        """The world with the vehicles in it, but for the one whose camera sits inside it."""
        state, geometry = self.fleet, self.stage.geometry
        if not state.body.any():
            return geometry
        poses = geometry.instances.pose.copy()
        poses[state.body - 1, :, :3] = [rotations.from_quaternion(q) for q in state.orientation]
        poses[state.body - 1, :, 3] = state.position
        if vehicle is not None:
            poses[state.body[vehicle] - 1] = 0
        return geometry._replace(instances=geometry.instances._replace(pose=poses))

    def capture(
        self, vehicle: int, camera: Camera, truth: bool = False, boxes_of: Sequence[int] = ()
    ) -> Frame:
        state = self.fleet
        body = rotations.from_quaternion(state.orientation[vehicle])
        rotation = camera.rotation_on(body)
        turn_rate = body @ state.rates[vehicle] * ([0, 0, 1] if camera.gimbal else 1)
        return photograph(
            self.stage.world,
            camera,
            state.position[vehicle] + body @ camera.position,
            rotation,
            seed=int(state.seed[vehicle] + state.tick[vehicle]),
            turn_rate=turn_rate @ rotation,
            geometry=self.seen_by(vehicle),
            truth=truth,
            boxes_of=boxes_of,
        )

    def locate(self, labels: Sequence[int]) -> Objects:
        instances = self.stage.geometry.instances
        found = np.flatnonzero(np.isin(instances.look[:, 3], labels))
        names = [
            object_name(self.stage.models[instances.model[index]].name, int(index) + 1)
            for index in found
        ]
        return Objects(
            names,
            found + 1,
            instances.look[found, 3].astype(int),
            instances.pose[found, :, 3].astype(float),
        )

    def sense(self) -> Readings:
        return read_sensors(self.fleet, self.stage.solids.terrain, self.noise)

    def truth(self) -> Truth:
        state = self.fleet
        motion = state.position, state.orientation, state.velocity, state.rates
        position, orientation, velocity, rates = (values.copy() for values in motion)
        return Truth(position, orientation, velocity, rates, state.hit != NOTHING)

    def close(self) -> None:
        """There is nothing to release."""
