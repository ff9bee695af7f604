"""The served world: its vehicles, and what happens to them as time passes."""

from concurrent.futures import Future
from datetime import datetime, timedelta

import numpy as np

from envs.airsim import settings as config
from envs.airsim.dialects import Dialect
from envs.airsim.server import piloting
from envs.airsim.server.climate import Climate, Day
from envs.airsim.server.clock import Clock
from envs.airsim.server.objects import Objects
from envs.airsim.server.recorder import Recorder
from envs.airsim.server.rigs import Rig, rigs_of
from envs.airsim.server.studio import Studio
from envs.airsim.server.vehicle import Move, Vehicle, sensors_of
from envs.airsim.structs import Collision, ImageType, Vec3
from envs.rotations import to_quaternion
from envs.sim.car import Chassis
from envs.sim.collisions import NOTHING, TERRAIN
from envs.sim.embedded import QUADROTOR, EmbeddedBackend
from envs.sim.fleet import PEDALS
from envs.sim.world import World

DEFAULT_NAMES = {
    "Multirotor": "SimpleFlight",
    "Car": "PhysXCar",
    "ComputerVision": "ComputerVision",
}
EYE_HEIGHT_M = 1.25  # above a resting drone: where a ComputerVision camera starts


class Simulation:
    def __init__(
        self, world: World, file: config.SettingsFile, dialect: Dialect, seed: int, clock: Clock
    ) -> None:
        self.file, self.settings, self.dialect = file, file.settings, dialect
        self.mode, self.seed, self.clock = self.settings.mode, seed, clock
        design = Chassis() if self.mode == "Car" else QUADROTOR
        self.backend = EmbeddedBackend(world, 0, together=True, design=design)
        self.objects = Objects(self.backend.stage, dialect)
        self.place = self.settings.origin_geopoint.point
        self.climate = Climate(world, self.place)
        self.studio = Studio(self.settings, self.backend, self.objects, lambda: self.world)
        self.recorder = Recorder(self.settings.recording, self.studio.shoot, self.mode == "Car")
        self.vehicles: dict[str, Vehicle] = {}
        self._spawns: dict[str, config.Vehicle] = {}
        self._apply_settings()

    def _apply_settings(self) -> None:
        settings = self.settings
        created = {name: each for name, each in settings.vehicles.items() if each.auto_create}
        for name, vehicle in (created or {DEFAULT_NAMES[self.mode]: config.Vehicle()}).items():
            self.add_vehicle(name, vehicle)
        if settings.wind:
            self.climate.wind = settings.wind.x, settings.wind.y, settings.wind.z
        if (day := settings.time_of_day).enabled:
            pace = day.celestial_clock_speed, day.update_interval_secs
            self.start_day(day.start_date_time, day.start_date_time_dst, *pace)
        if settings.recording.enabled:
            self.recorder.start()

    @property
    def world(self) -> World:
        return self.climate.world(self.clock.seconds())

    def start_day(self, start: str, is_dst: bool, speed: float, interval_s: float) -> None:
        moment = datetime.strptime(start, "%Y-%m-%d %H:%M:%S") if start else datetime.now()
        moment = moment.replace(year=2000) - timedelta(hours=is_dst)
        self.climate.day = Day(moment, self.clock.seconds(), speed, max(interval_s, 0.1))

    def vehicle(self, name: str) -> Vehicle:
        if name and name not in self.vehicles:
            raise ValueError(f"there is no vehicle {name!r}; there are: {', '.join(self.vehicles)}")
        return self.vehicles[name or next(iter(self.vehicles))]

    def add_vehicle(self, name: str, spawn: config.Vehicle) -> None:
        if not (name.isprintable() and 0 < len(name) <= 100) or name in self.objects.numbers:
            raise ValueError(f"{name!r} is taken, or is no name for a vehicle")
        if spawn.vehicle_type and config.mode_of(spawn.vehicle_type) != self.mode:
            raise ValueError(
                f"{name} is a {spawn.vehicle_type!r}, which {self.mode} mode does not have"
            )
        if len(self.vehicles) >= config.MAX_VEHICLES:
            raise ValueError(f"at most {config.MAX_VEHICLES} vehicles are served")
        self._spawns[name] = spawn
        self.backend.add_vehicles(1)
        self.objects.name(int(self.backend.fleet.body[-1]), name)
        self._spawn(name, len(self.vehicles), rigs_of(spawn, self.settings))

    def _spawn(self, name: str, index: int, rigs: dict[str, Rig]) -> None:
        """The ground is not level, so a vehicle with no height of its own starts on it."""
        spawn = self._spawns[name]
        origin = spawn.position
        rest = self.backend.resting_z(spawn.position)
        origin[2] = min(spawn.z, rest) if spawn.z < 0 and self.mode != "Car" else rest
        if self.mode == "ComputerVision":
            origin[2] = spawn.z or rest - EYE_HEIGHT_M
        is_armed = spawn.default_vehicle_state.lower() not in ("disarmed", "inactive")
        sensors = sensors_of(spawn, self.settings)
        vehicle = Vehicle(name, self.backend, index, origin, rigs, sensors, is_armed)
        self.vehicles[name] = vehicle
        self.backend.reset(index, origin, 0.0, self.seed * config.MAX_VEHICLES + index)
        self.backend.fleet.actuators[index] = 0
        self.place_vehicle(vehicle, origin, spawn.rotation)

    def reset(self) -> None:
        """Cameras keep what calls have set, as in AirSim."""
        for old in list(self.vehicles.values()):
            old.finish()
            self._spawn(old.name, old.index, old.rigs)

    def place_vehicle(self, vehicle: Vehicle, position: np.ndarray, rotation: np.ndarray) -> None:
        fleet = self.backend.fleet
        rest = self.backend.resting_z(position)
        fleet.position[vehicle.index] = position
        fleet.orientation[vehicle.index] = to_quaternion(rotation)
        if self.mode == "Car" or (self.mode == "Multirotor" and position[2] > rest):
            fleet.position[vehicle.index, 2] = rest
        vehicle.is_landed = bool(position[2] > rest - 0.02)
        if not vehicle.reply:
            self.stand_by(vehicle)

    def stand_by(self, vehicle: Vehicle, grace_s: float = 0.0) -> None:
        vehicle.finish()
        if self.mode == "Multirotor":
            vehicle.move = piloting.idle(vehicle, self.clock, grace_s)
            self._steer(vehicle)
        elif not vehicle.has_api_control:
            vehicle.apply((PEDALS, (0.0, 0.0, 1.0, 0.0)))

    def begin(self, vehicle: Vehicle, move: Move) -> Future[bool]:
        """A new move cancels the one that is running."""
        vehicle.require_api_control()
        if not vehicle.is_armed:
            raise ValueError(f"{vehicle.name} is disarmed: call armDisarm")
        vehicle.finish()
        reply = Future[bool]()
        vehicle.move, vehicle.reply = move, reply
        self._steer(vehicle)
        return reply

    def _steer(self, vehicle: Vehicle) -> None:
        try:
            if vehicle.move:
                vehicle.apply(next(vehicle.move))
        except StopIteration as ended:
            vehicle.finish(ended.value)
            self.stand_by(vehicle, piloting.GRACE_S)

    def note_contact(self, vehicle: Vehicle) -> None:
        fleet, index = self.backend.fleet, vehicle.index
        hit, fleet.hit[index] = int(fleet.hit[index]), NOTHING
        if hit != NOTHING:
            number = self.objects.whole(hit)
            normal = fleet.normal[index]
            own = vehicle.position - vehicle.origin
            impact = own - normal * self.backend.design.radius_m
            vehicle.collision = Collision(
                has_collided=True,
                time_stamp=self.clock.now_ns,
                normal=Vec3.of(normal),
                impact_point=Vec3.of(impact),
                position=Vec3.of(own),
                object_name=self.objects.names[number],
                object_id=int(self.objects.ids[number]),
            )
        if hit == TERRAIN or np.abs(fleet.velocity[index]).max() > 0.15:
            vehicle.is_landed = hit == TERRAIN

    @property
    def is_hurrying(self) -> bool:
        return self.clock.is_hurrying(any(vehicle.reply for vehicle in self.vehicles.values()))

    def tick(self) -> None:
        step_s = self.clock.step()
        if step_s and self.mode != "ComputerVision":
            self.backend.stage.world = self.world
            rates = self.backend.fleet.rates.copy()
            self.backend.advance(step_s)
            spin_up = (self.backend.fleet.rates - rates) / step_s
            for vehicle in self.vehicles.values():
                vehicle.angular_acceleration = spin_up[vehicle.index]
                self.note_contact(vehicle)
                self._steer(vehicle)
        self.recorder.sample(self.vehicles.values(), self.clock.now_ns)
        self.clock.pause_if_due()

    def warm_up(self) -> None:
        """Compile and bake now, so that no client's first call waits for it."""
        self.studio.shoot(self.vehicle(""), "", ImageType.SEGMENTATION)
        self.backend.advance(0.0)
        self.backend.sense()
