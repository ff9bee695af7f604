"""Fly a fleet of quadrotors through a world."""

import math
from typing import NamedTuple

from envs.sim import quadrotor
from envs.sim.collisions import NOTHING, TERRAIN, Solids, bounded
from envs.sim.fleet import (
    ATTITUDE,
    MAX_STEP_S,
    RATES,
    ROTORS,
    STILL,
    VELOCITY,
    Fleet,
    four,
    put,
    try_move,
)
from envs.sim.jit import inlined, kernel
from envs.sim.quadrotor import Airframe, Quaternion, Rotors
from envs.sim.randomness import GUST, wander
from envs.sim.vectors import Vector, add, dot, row, scale, subtract

GUST_MEMORY_S = 1.5


class Disturbance(NamedTuple):
    wind: Vector  # NED, m/s
    gust_mps: float
    force: Vector  # NED, N, on every vehicle


@inlined
def force_to_follow(
    fleet: Fleet, frame: Airframe, index: int, wanted: Vector, seconds: float
) -> Vector:
    error = subtract(wanted, row(fleet.velocity, index))
    for axis in range(3):
        # Only small errors accumulate: the integral is for wind and drag, not for manoeuvres.
        grown = fleet.integral[index, axis] + bounded(error[axis], -0.4, 0.4) * seconds
        fleet.integral[index, axis] = bounded(grown, -4.0, 4.0)
    return quadrotor.force_for_velocity(frame, error, row(fleet.integral, index))


@inlined
def tilted_up(q: Quaternion, roll: float, pitch: float) -> Vector:
    """Where the thrust points at that roll and pitch, on the present heading."""
    up = -math.sin(pitch) * math.cos(roll), math.sin(roll), -math.cos(pitch) * math.cos(roll)
    return quadrotor.from_heading(q, up)


@inlined
def control(fleet: Fleet, frame: Airframe, index: int, seconds: float) -> Rotors:
    """The thrust asked of each rotor. A setpoint enters the cascade at its own level."""
    a, b, c, d = four(fleet.setpoint, index)
    mode = fleet.mode[index]
    full = frame.max_thrust_n
    q = four(fleet.orientation, index)
    if mode == ROTORS:
        return a * full, b * full, c * full, d * full
    if mode == RATES:
        thrust, rates = 4 * full * d, (a, b, c)
    elif mode == ATTITUDE:
        thrust = 4 * full * d
        rates = quadrotor.rates_for_force(frame, q, tilted_up(q, a, b), c)
    else:
        wanted = quadrotor.from_heading(q, (a, b, c)) if mode == VELOCITY else (a, b, c)
        force = force_to_follow(fleet, frame, index, wanted, seconds)
        thrust = dot(force, quadrotor.rotate(q, (0.0, 0.0, -1.0)))
        rates = quadrotor.rates_for_force(frame, q, force, d)
    return quadrotor.mix_rotors(frame, thrust, subtract(rates, row(fleet.rates, index)))


@inlined
def glance(
    fleet: Fleet, solids: Solids, index: int, velocity: Vector, radius: float, seconds: float
) -> Vector:
    """Slide along what was just hit. Returns the velocity that is left."""
    normal = row(fleet.normal, index)
    sliding = subtract(velocity, scale(normal, dot(velocity, normal)))
    end = add(row(fleet.position, index), scale(sliding, seconds))
    return sliding if try_move(fleet, solids, index, end, radius) == NOTHING else STILL


@inlined
def fly(
    fleet: Fleet, frame: Airframe, solids: Solids, outside: Disturbance, index: int, seconds: float
) -> None:
    asked = control(fleet, frame, index, seconds)
    response = -math.expm1(-seconds / frame.motor_lag_s)
    for rotor in range(4):
        change = bounded(asked[rotor], 0.0, frame.max_thrust_n) - fleet.actuators[index, rotor]
        fleet.actuators[index, rotor] += change * response
    rotors, q = four(fleet.actuators, index), four(fleet.orientation, index)
    before, rates = row(fleet.velocity, index), row(fleet.rates, index)
    airspeed = subtract(before, add(outside.wind, row(fleet.gust, index)))
    pushed = scale(outside.force, 1 / frame.mass_kg)
    acceleration = add(quadrotor.acceleration(frame, q, rotors, airspeed), pushed)
    velocity = add(before, scale(acceleration, seconds))
    rates = add(rates, scale(quadrotor.angular_acceleration(frame, rates, rotors), seconds))
    end = add(row(fleet.position, index), scale(add(before, velocity), seconds / 2))
    hit = try_move(fleet, solids, index, end, frame.radius_m)
    if hit == TERRAIN:  # the ground grips
        velocity, rates = STILL, scale(rates, 0.8)
        put(fleet.integral, index, STILL)
    elif hit != NOTHING:
        velocity = glance(fleet, solids, index, velocity, frame.radius_m, seconds)
    put(fleet.orientation, index, quadrotor.turned(q, rates, seconds))
    put(fleet.velocity, index, velocity)
    put(fleet.rates, index, rates)
    put(fleet.acceleration, index, scale(subtract(velocity, before), 1 / seconds))


@kernel
def advance_quadrotors(
    fleet: Fleet, frame: Airframe, solids: Solids, outside: Disturbance, seconds: float
) -> None:
    """In equal steps of at most MAX_STEP_S."""
    steps = math.ceil(seconds / MAX_STEP_S - 1e-9)
    for _ in range(steps):
        step_s = seconds / steps
        for index in range(len(fleet.tick)):
            fleet.tick[index] += 1
            for axis in range(3):
                fleet.gust[index, axis] = wander(
                    fleet.gust[index, axis],
                    outside.gust_mps * (0.4 if axis == 2 else 1.0),
                    step_s / GUST_MEMORY_S,
                    fleet.seed[index],
                    fleet.tick[index],
                    GUST + axis,
                )
            fly(fleet, frame, solids, outside, index, step_s)
