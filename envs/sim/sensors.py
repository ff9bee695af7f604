"""The IMU, attitude estimate, GPS and altimeter."""

import math
from typing import NamedTuple

import numpy as np

from envs.backend import Readings
from envs.sim.collisions import Terrain, bounded, ground_z
from envs.sim.fleet import Fleet, four
from envs.sim.jit import inlined, kernel
from envs.sim.quadrotor import GRAVITY, Quaternion, unrotate
from envs.sim.randomness import SENSORS, normal
from envs.sim.vectors import Vector, row, subtract


class SensorNoise(NamedTuple):
    """Standard deviations of white noise, in the order and units of `Readings`."""

    gyroscope: float = 0.005
    accelerometer: float = 0.05
    attitude: float = math.radians(0.2)
    gps_position: float = 0.5
    gps_velocity: float = 0.05
    altimeter: float = 0.02


@inlined
def angles(q: Quaternion) -> Vector:
    x, y, z, w = q
    return (
        math.atan2(2 * (w * x + y * z), 1 - 2 * (x * x + y * y)),
        math.asin(bounded(2 * (w * y - z * x), -1.0, 1.0)),
        math.atan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z)),
    )


@kernel
def _measure(fleet: Fleet, terrain: Terrain, noise: SensorNoise, out: np.ndarray) -> None:
    for index in range(len(fleet.tick)):
        q = four(fleet.orientation, index)
        position = row(fleet.position, index)
        height = ground_z(terrain, position[0], position[1]) - position[2]
        exact = (
            row(fleet.rates, index),
            unrotate(q, subtract(row(fleet.acceleration, index), (0.0, 0.0, GRAVITY))),
            angles(q),
            position,
            row(fleet.velocity, index),
            (height, 0.0, 0.0),
        )
        for channel in range(16):
            sensor, axis = divmod(channel, 3)
            error = normal(fleet.seed[index], fleet.tick[index], SENSORS + channel) * noise[sensor]
            out[sensor, index, axis] = exact[sensor][axis] + error


def read_sensors(fleet: Fleet, terrain: Terrain, noise: SensorNoise) -> Readings:
    out = np.empty((6, len(fleet.tick), 3))
    _measure(fleet, terrain, noise, out)
    return Readings(out[0], out[1], out[2], out[3], out[4], out[5, :, 0])
