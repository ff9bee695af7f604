"""The state of any number of vehicles of one kind."""

from typing import NamedTuple

import numpy as np

from envs.sim.collisions import NOTHING, Contact, Solids, strikes, sweep
from envs.sim.jit import inlined, kernel
from envs.sim.quadrotor import Quaternion
from envs.sim.vectors import Vector, dot, row

MAX_STEP_S = 0.005
STILL = (0.0, 0.0, 0.0)

# What a setpoint's four numbers mean. Throttles are shares of the most there is.
VELOCITY = 0  # forward, right and down speed about the heading, and yaw rate
WORLD_VELOCITY = 1  # north, east and down speed, and yaw rate
ATTITUDE = 2  # roll, pitch, yaw rate and throttle
RATES = 3  # the three body rates, and throttle
ROTORS = 4  # each rotor's throttle
PEDALS = 5  # a car's throttle (negative in reverse), steering (-1 to 1) and brake


class Fleet(NamedTuple):
    position: np.ndarray  # (n, 3), NED, m
    orientation: np.ndarray  # (n, 4), x y z w, body to NED
    velocity: np.ndarray  # (n, 3), NED, m/s
    rates: np.ndarray  # (n, 3), body frame, rad/s
    acceleration: np.ndarray  # (n, 3), NED, m/s²
    actuators: np.ndarray  # (n, 4): each rotor's thrust in N, or first a car's steering angle
    setpoint: np.ndarray  # (n, 4)
    integral: np.ndarray  # (n, 3), of the velocity error, NED, m
    gust: np.ndarray  # (n, 3), NED, m/s
    normal: np.ndarray  # (n, 3), of the last surface touched
    mode: np.ndarray  # (n,), int64 from here on
    hit: np.ndarray  # (n,), the last thing touched; see collisions.NOTHING
    body: np.ndarray  # (n,), its number in the instance mask; 0 where others pass through it
    seed: np.ndarray  # (n,)
    tick: np.ndarray  # (n,), steps since the reset


def make_fleet(count: int) -> Fleet:
    floats = [np.zeros((count, columns)) for columns in (3, 4, 3, 3, 3, 4, 4, 3, 3, 3)]
    fleet = Fleet(*floats, *np.zeros((5, count), np.int64))
    fleet.orientation[:, 3] = 1
    return fleet


@inlined
def four(rows: np.ndarray, index: int) -> Quaternion:
    return rows[index, 0], rows[index, 1], rows[index, 2], rows[index, 3]


@inlined
def put(rows: np.ndarray, index: int, values: tuple[float, ...]) -> None:
    for column in range(len(values)):
        rows[index, column] = values[column]


@inlined
def obstacle(fleet: Fleet, solids: Solids, index: int, end: Vector, radius: float) -> Contact:
    start = row(fleet.position, index)
    if fleet.body[index]:
        for other in range(len(fleet.body)):
            there = row(fleet.position, other)
            normal = strikes(start, end, there, there, 2 * radius)
            if dot(normal, normal) > 0:
                return int(fleet.body[other]), normal
    return sweep(solids, start, end, radius)


@kernel
def try_move(fleet: Fleet, solids: Solids, index: int, end: Vector, radius: float) -> int:
    """Move a vehicle to `end`, unless it would hit something. Records and returns the hit."""
    hit, normal = obstacle(fleet, solids, index, end, radius)
    if hit == NOTHING:
        put(fleet.position, index, end)
    else:
        fleet.hit[index] = hit
        put(fleet.normal, index, normal)
    return hit
