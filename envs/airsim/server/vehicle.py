"""A served vehicle. It reports positions about its own spawn point, as AirSim's do."""

from collections.abc import Generator
from concurrent.futures import Future
from dataclasses import dataclass, field

import numpy as np

from envs.airsim import settings as config
from envs.airsim.server.rigs import Rig
from envs.airsim.settings import Sensor
from envs.airsim.structs import CarControls, Collision, Kinematics, Pose, Quat, Vec3
from envs.rotations import from_quaternion, yaw_of
from envs.sim.embedded import EmbeddedBackend

DEFAULT_SENSORS = {
    "Multirotor": {
        "Barometer": config.BAROMETER,
        "Imu": config.IMU,
        "Gps": config.GPS,
        "Magnetometer": config.MAGNETOMETER,
    },
    # AirSim gives a car no IMU by default, but scenarios need one.
    "Car": {"Imu": config.IMU, "Gps": config.GPS},
    "ComputerVision": {},
}
RPM_PER_MPS = 60 / (2 * np.pi * 0.15)  # of a car's wheel

Setpoint = tuple[int, tuple[float, ...]]  # a mode of `envs.sim.fleet`, and its four numbers
Move = Generator[Setpoint, None, bool]  # asked once a tick; returns whether it succeeded


def sensors_of(vehicle: config.Vehicle, settings: config.Settings) -> dict[str, Sensor]:
    """Those that the settings list, and the usual ones of each type that they leave out."""
    sensors = settings.default_sensors | vehicle.sensors
    listed = {sensor.sensor_type for sensor in sensors.values()}
    for name, kind in DEFAULT_SENSORS[settings.mode].items():
        if kind not in listed:
            sensors[name] = Sensor(sensor_type=kind, enabled=True)
    return {name: sensor for name, sensor in sensors.items() if sensor.enabled}


@dataclass
class Vehicle:
    name: str
    backend: EmbeddedBackend
    index: int
    origin: np.ndarray
    rigs: dict[str, Rig]
    sensors: dict[str, Sensor]
    is_armed: bool
    has_api_control: bool = False
    is_landed: bool = True
    controls: CarControls = field(default_factory=CarControls)
    collision: Collision = field(default_factory=Collision)
    angular_acceleration: np.ndarray = field(default_factory=lambda: np.zeros(3))
    move: Move | None = None
    reply: Future[bool] | None = None  # of a move that a client asked for

    @property
    def position(self) -> np.ndarray:
        """In the shared frame."""
        return self.backend.fleet.position[self.index].copy()

    @property
    def velocity(self) -> np.ndarray:
        return self.backend.fleet.velocity[self.index].copy()

    @property
    def rotation(self) -> np.ndarray:
        return from_quaternion(self.backend.fleet.orientation[self.index])

    @property
    def yaw(self) -> float:
        return float(yaw_of(self.backend.fleet.orientation[self.index]))

    @property
    def pose(self) -> Pose:
        return Pose(
            Vec3.of(self.position - self.origin),
            Quat.of(self.backend.fleet.orientation[self.index]),
        )

    @property
    def kinematics(self) -> Kinematics:
        fleet, pose = self.backend.fleet, self.pose
        motion = (
            self.velocity,
            fleet.rates[self.index],
            fleet.acceleration[self.index],
            self.angular_acceleration,
        )
        return Kinematics(pose.position, pose.orientation, *map(Vec3.of, motion))

    @property
    def dashboard(self) -> tuple[float, float, float, int, bool, float, float]:
        """A car's throttle, steering, brake, gear, handbrake, rpm and speed. It has one gear."""
        controls = self.controls
        speed = float(self.velocity @ self.rotation[:, 0])
        gear = int(np.sign(self.backend.fleet.setpoint[self.index, 0] or speed))
        pedals = controls.throttle, controls.steering, controls.brake
        return *pedals, gear, controls.handbrake, abs(speed) * RPM_PER_MPS, speed

    def apply(self, setpoint: Setpoint) -> None:
        self.backend.fleet.mode[self.index], self.backend.fleet.setpoint[self.index] = setpoint

    def finish(self, succeeded: bool = False) -> None:
        reply, self.move, self.reply = self.reply, None, None
        if reply:
            reply.set_result(succeeded)

    def require_api_control(self) -> None:
        if not self.has_api_control:
            raise ValueError(
                f"{self.name} is not under API control: call enableApiControl after each reset"
            )
