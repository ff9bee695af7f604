"""The state of any number of vehicles, and the step that moves them through a world."""

import math
from typing import NamedTuple

import numpy as np

from envs.sim import quadrotor
from envs.sim.collisions import NOTHING, Solids, bounded, segment_gap, sweep
from envs.sim.jit import inlined, kernel
from envs.sim.quadrotor import Airframe, Quaternion, Rotors
from envs.sim.randomness import GUST, wander
from envs.sim.vectors import Vector, add, dot, row, scale, subtract

MAX_STEP_S = 0.005
GUST_MEMORY_S = 1.5
STILL = (0.0, 0.0, 0.0)

# What a setpoint's four numbers mean.
VELOCITY = 0  # forward, right and down speed about the heading, and yaw rate
ROTORS = 1  # each rotor's share of its full thrust


class Fleet(NamedTuple):
    position: np.ndarray  # (n, 3), NED, m
    orientation: np.ndarray  # (n, 4), x y z w, body to NED
    velocity: np.ndarray  # (n, 3), NED, m/s
    rates: np.ndarray  # (n, 3), body frame, rad/s
    acceleration: np.ndarray  # (n, 3), NED, m/s²
    rotors: np.ndarray  # (n, 4), thrust, N
    setpoint: np.ndarray  # (n, 4)
    integral: np.ndarray  # (n, 3), of the velocity error, NED, m
    gust: np.ndarray  # (n, 3), NED, m/s
    mode: np.ndarray  # (n,), int64 from here on
    hit: np.ndarray  # (n,), the last thing touched since the reset; see collisions.NOTHING
    body: np.ndarray  # (n,), its number in the instance mask; 0 where others pass through it
    seed: np.ndarray  # (n,)
    tick: np.ndarray  # (n,), steps since the reset


def make_fleet(count: int) -> Fleet:
    floats = [np.zeros((count, columns)) for columns in (3, 4, 3, 3, 3, 4, 4, 3, 3)]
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
def control(fleet: Fleet, frame: Airframe, index: int, seconds: float) -> Rotors:
    """The thrust asked of each rotor."""
    a, b, c, d = four(fleet.setpoint, index)
    if fleet.mode[index] == ROTORS:
        full = frame.max_thrust_n
        return a * full, b * full, c * full, d * full
    q = four(fleet.orientation, index)
    error = subtract(quadrotor.from_heading(q, (a, b, c)), row(fleet.velocity, index))
    for axis in range(3):
        # Only small errors accumulate: the integral is for wind and drag, not for manoeuvres.
        grown = fleet.integral[index, axis] + bounded(error[axis], -0.4, 0.4) * seconds
        fleet.integral[index, axis] = bounded(grown, -4.0, 4.0)
    force = quadrotor.force_for_velocity(frame, error, row(fleet.integral, index))
    thrust = dot(force, quadrotor.rotate(q, (0.0, 0.0, -1.0)))
    rates = quadrotor.rates_for_force(frame, q, force, d)
    return quadrotor.mix_rotors(frame, thrust, subtract(rates, row(fleet.rates, index)))


@inlined
def obstacle(fleet: Fleet, solids: Solids, index: int, end: Vector, radius: float) -> int:
    start = row(fleet.position, index)
    if fleet.body[index]:
        for other in range(len(fleet.body)):
            there = row(fleet.position, other)
            closing = dot(subtract(end, start), subtract(there, start)) > 0
            if closing and segment_gap(start, end, there, there) < 2 * radius:
                return int(fleet.body[other])
    return sweep(solids, start, end, radius)


@inlined
def fly(
    fleet: Fleet, frame: Airframe, solids: Solids, wind: Vector, index: int, seconds: float
) -> None:
    asked, response = (
        control(fleet, frame, index, seconds),
        -math.expm1(-seconds / frame.motor_lag_s),
    )
    for rotor in range(4):
        change = bounded(asked[rotor], 0.0, frame.max_thrust_n) - fleet.rotors[index, rotor]
        fleet.rotors[index, rotor] += change * response
    rotors, q = four(fleet.rotors, index), four(fleet.orientation, index)
    before, rates = row(fleet.velocity, index), row(fleet.rates, index)
    airspeed = subtract(before, add(wind, row(fleet.gust, index)))
    velocity = add(before, scale(quadrotor.acceleration(frame, q, rotors, airspeed), seconds))
    rates = add(rates, scale(quadrotor.angular_acceleration(frame, rates, rotors), seconds))
    position = add(row(fleet.position, index), scale(add(before, velocity), seconds / 2))
    hit = obstacle(fleet, solids, index, position, frame.radius_m)
    if hit == NOTHING:
        put(fleet.position, index, position)
    else:
        fleet.hit[index], velocity = hit, STILL
        put(fleet.integral, index, STILL)
    put(fleet.orientation, index, quadrotor.turned(q, rates, seconds))
    put(fleet.velocity, index, velocity)
    put(fleet.rates, index, rates)
    put(fleet.acceleration, index, scale(subtract(velocity, before), 1 / seconds))


@kernel
def advance(
    fleet: Fleet, frame: Airframe, solids: Solids, wind: Vector, gust_mps: float, seconds: float
) -> None:
    """Move every vehicle on, in equal steps of at most MAX_STEP_S. A collision stops one."""
    steps = math.ceil(seconds / MAX_STEP_S - 1e-9)
    for _ in range(steps):
        step_s = seconds / steps
        for index in range(len(fleet.tick)):
            fleet.tick[index] += 1
            for axis in range(3):
                fleet.gust[index, axis] = wander(
                    fleet.gust[index, axis],
                    gust_mps * (0.4 if axis == 2 else 1.0),
                    step_s / GUST_MEMORY_S,
                    fleet.seed[index],
                    fleet.tick[index],
                    GUST + axis,
                )
            fly(fleet, frame, solids, wind, index, step_s)
