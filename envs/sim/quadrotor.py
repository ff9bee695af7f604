"""A six-degree-of-freedom quadrotor, and the cascade of controllers that flies it."""

import math
from typing import NamedTuple, TypeAlias

from envs.sim.collisions import bounded
from envs.sim.jit import inlined
from envs.sim.vectors import Vector, add, cross, dot, length, multiply, scale, subtract

GRAVITY = 9.80665

Quaternion: TypeAlias = tuple[float, float, float, float]  # x y z w, body to NED
# Front right, rear left, front left, rear right.
Rotors: TypeAlias = tuple[float, float, float, float]


class Airframe(NamedTuple):
    mass_kg: float = 1.0
    inertia: tuple[float, float, float] = (0.009, 0.009, 0.016)  # kg m²
    arm_m: float = 0.12  # of each rotor from each body axis
    radius_m: float = 0.25  # of the ball that collides
    max_thrust_n: float = 6.0  # each rotor's
    torque_per_thrust_m: float = 0.025
    motor_lag_s: float = 0.03
    linear_drag: float = 0.15  # N per m/s
    quadratic_drag: float = 0.02  # N per (m/s)²
    max_tilt: float = 0.6
    velocity_gain: float = 3.5  # 1/s
    integral_gain: float = 1.5  # 1/s²
    attitude_gain: float = 9.0  # 1/s
    rate_gain: float = 22.0  # 1/s


@inlined
def rotate(q: Quaternion, vector: Vector) -> Vector:
    """From the body to NED."""
    axis = q[0], q[1], q[2]
    twist = scale(cross(axis, vector), 2.0)
    return add(add(vector, scale(twist, q[3])), cross(axis, twist))


@inlined
def unrotate(q: Quaternion, vector: Vector) -> Vector:
    return rotate((-q[0], -q[1], -q[2], q[3]), vector)


@inlined
def turned(q: Quaternion, rates: Vector, seconds: float) -> Quaternion:
    axis = (q[0], q[1], q[2])
    half = scale(rates, seconds / 2)
    x, y, z = add(axis, add(scale(half, q[3]), cross(axis, half)))
    w = q[3] - dot(axis, half)
    norm = 1 / math.sqrt(x * x + y * y + z * z + w * w)
    return x * norm, y * norm, z * norm, w * norm


@inlined
def heading(q: Quaternion) -> float:
    north, east, _ = rotate(q, (1.0, 0.0, 0.0))
    return math.atan2(east, north)


@inlined
def from_heading(q: Quaternion, vector: Vector) -> Vector:
    """From forward, right and down about the heading to NED."""
    north, east, _ = rotate(q, (1.0, 0.0, 0.0))
    level = math.sqrt(north * north + east * east) + 1e-12
    cos, sin = north / level, east / level
    return vector[0] * cos - vector[1] * sin, vector[0] * sin + vector[1] * cos, vector[2]


@inlined
def force_for_velocity(frame: Airframe, error: Vector, integral: Vector) -> Vector:
    """The thrust vector that closes a velocity error, in NED, within the tilt limit."""
    wanted = add(scale(error, frame.velocity_gain), scale(integral, frame.integral_gain))
    lift = bounded(GRAVITY - wanted[2], 0.3 * GRAVITY, 1.8 * GRAVITY)
    sideways = math.sqrt(wanted[0] ** 2 + wanted[1] ** 2) + 1e-12
    share = min(1.0, lift * math.tan(frame.max_tilt) / sideways)
    return scale((wanted[0] * share, wanted[1] * share, -lift), frame.mass_kg)


@inlined
def rates_for_force(frame: Airframe, q: Quaternion, force: Vector, yaw_rate: float) -> Vector:
    """The body rates that swing the thrust towards `force` while the heading turns."""
    up = scale(unrotate(q, force), frame.attitude_gain / length(force))
    return add((up[1], -up[0], 0.0), unrotate(q, (0.0, 0.0, yaw_rate)))


@inlined
def mix_rotors(frame: Airframe, thrust: float, rate_error: Vector) -> Rotors:
    """Each rotor's thrust. Yaw gets only what height and tilt leave."""
    torque = scale(multiply(frame.inertia, rate_error), frame.rate_gain / 4)
    roll = torque[0] / frame.arm_m
    pitch = torque[1] / frame.arm_m
    each = thrust / 4
    spare = max(min(each, frame.max_thrust_n - each) - abs(roll) - abs(pitch), 0.0)
    yaw = bounded(torque[2] / frame.torque_per_thrust_m, -spare, spare)
    return (
        each - roll + pitch + yaw,
        each + roll - pitch + yaw,
        each + roll + pitch - yaw,
        each - roll - pitch - yaw,
    )


@inlined
def acceleration(frame: Airframe, q: Quaternion, rotors: Rotors, airspeed: Vector) -> Vector:
    thrust = rotate(q, (0.0, 0.0, -(rotors[0] + rotors[1] + rotors[2] + rotors[3])))
    drag = scale(airspeed, frame.linear_drag + frame.quadratic_drag * length(airspeed))
    return add(scale(subtract(thrust, drag), 1 / frame.mass_kg), (0.0, 0.0, GRAVITY))


@inlined
def angular_acceleration(frame: Airframe, rates: Vector, rotors: Rotors) -> Vector:
    front_right, rear_left, front_left, rear_right = rotors
    torque = (
        (rear_left + front_left - front_right - rear_right) * frame.arm_m,
        (front_right + front_left - rear_left - rear_right) * frame.arm_m,
        (front_right + rear_left - front_left - rear_right) * frame.torque_per_thrust_m,
    )
    net = subtract(torque, cross(rates, multiply(frame.inertia, rates)))
    return net[0] / frame.inertia[0], net[1] / frame.inertia[1], net[2] / frame.inertia[2]
