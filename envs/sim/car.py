"""A ground vehicle: a bicycle model that follows the terrain."""

import math
from typing import NamedTuple

from envs.sim.collisions import NOTHING, Solids, Terrain, bounded, ground_z
from envs.sim.fleet import MAX_STEP_S, PEDALS, STILL, Fleet, four, put, try_move
from envs.sim.jit import inlined, kernel
from envs.sim.quadrotor import GRAVITY, Quaternion, heading, rotate, unrotate
from envs.sim.vectors import dot, row, scale, subtract


class Chassis(NamedTuple):
    """The size of the field road paper's carrier, which fits a trail."""

    length_m: float = 1.13
    wheelbase_m: float = 0.76
    track_m: float = 0.45
    ride_m: float = 0.42  # of its centre above the ground
    radius_m: float = 0.265  # of the ball that collides
    max_steering: float = 0.6
    steering_lag_s: float = 0.08
    max_acceleration: float = 5.0  # m/s², at rest; it falls to nothing at the top speed
    top_speed: float = 10.0  # m/s
    max_braking: float = 7.0  # m/s²
    rolling_resistance: float = 0.4  # m/s²
    speed_gain: float = 6.0  # 1/s


@inlined
def stance(chassis: Chassis, terrain: Terrain, north: float, east: float, yaw: float) -> Quaternion:
    """The orientation that puts the wheels on the ground."""
    cos = math.cos(yaw) / 2
    sin = math.sin(yaw) / 2
    base = chassis.wheelbase_m
    track = chassis.track_m
    front = ground_z(terrain, north + cos * base, east + sin * base)
    rear = ground_z(terrain, north - cos * base, east - sin * base)
    right = ground_z(terrain, north - sin * track, east + cos * track)
    left = ground_z(terrain, north + sin * track, east - cos * track)
    pitch = math.atan((rear - front) / base)
    roll = math.atan((right - left) / track * math.cos(pitch))
    cr, cp, cy = math.cos(roll / 2), math.cos(pitch / 2), math.cos(yaw / 2)
    sr, sp, sy = math.sin(roll / 2), math.sin(pitch / 2), math.sin(yaw / 2)
    x = sr * cp * cy - cr * sp * sy
    y = cr * sp * cy + sr * cp * sy
    return x, y, cr * cp * sy - sr * sp * cy, cr * cp * cy + sr * sp * sy


@inlined
def pedals(
    fleet: Fleet, chassis: Chassis, index: int, speed: float, downhill: float
) -> tuple[float, float, float]:
    """Throttle, steering and brake: as they were set, or those that hold a speed and a yaw rate."""
    a, b, c, d = four(fleet.setpoint, index)
    if fleet.mode[index] == PEDALS:
        return a, b, c
    if a == 0:
        return 0.0, 0.0, 1.0
    push = (
        (a - speed) * chassis.speed_gain - downhill + math.copysign(chassis.rolling_resistance, a)
    )
    throttle = push / chassis.max_acceleration + speed / chassis.top_speed * (push * speed > 0)
    return throttle, math.atan(d * chassis.wheelbase_m / a) / chassis.max_steering, 0.0


@inlined
def next_speed(
    chassis: Chassis, speed: float, throttle: float, brake: float, downhill: float, seconds: float
) -> float:
    """The motor's own voltage holds it back as it speeds up, and friction never reverses it."""
    drive = throttle - speed / chassis.top_speed * (throttle * speed > 0)
    speed += (drive * chassis.max_acceleration + downhill) * seconds
    friction = (chassis.rolling_resistance + brake * chassis.max_braking) * seconds
    return math.copysign(max(abs(speed) - friction, 0.0), speed)


@inlined
def drive(fleet: Fleet, chassis: Chassis, solids: Solids, index: int, seconds: float) -> None:
    q = four(fleet.orientation, index)
    before = row(fleet.velocity, index)
    start = row(fleet.position, index)
    nose = rotate(q, (1.0, 0.0, 0.0))
    speed, downhill = dot(before, nose), GRAVITY * nose[2]
    throttle, steering, brake = pedals(fleet, chassis, index, speed, downhill)
    if throttle == 0 and speed == 0:
        brake = 1.0  # it stays parked on a slope
    speed = next_speed(
        chassis, speed, bounded(throttle, -1.0, 1.0), bounded(brake, 0.0, 1.0), downhill, seconds
    )
    turn = bounded(steering, -1.0, 1.0) * chassis.max_steering - fleet.actuators[index, 0]
    fleet.actuators[index, 0] -= turn * math.expm1(-seconds / chassis.steering_lag_s)

    yaw_rate = speed * math.tan(fleet.actuators[index, 0]) / chassis.wheelbase_m
    north, east = start[0] + nose[0] * speed * seconds, start[1] + nose[1] * speed * seconds
    end = north, east, ground_z(solids.terrain, north, east) - chassis.ride_m
    velocity = rates = STILL
    if try_move(fleet, solids, index, end, chassis.radius_m) == NOTHING:
        q = stance(chassis, solids.terrain, north, east, heading(q) + yaw_rate * seconds)
        velocity = rotate(q, (speed, 0.0, 0.0))
        rates = unrotate(q, (0.0, 0.0, yaw_rate))
    put(fleet.orientation, index, q)
    put(fleet.velocity, index, velocity)
    put(fleet.rates, index, rates)
    put(fleet.acceleration, index, scale(subtract(velocity, before), 1 / seconds))


@kernel
def advance_cars(fleet: Fleet, chassis: Chassis, solids: Solids, seconds: float) -> None:
    """In equal steps of at most MAX_STEP_S. A collision stops a car."""
    steps = math.ceil(seconds / MAX_STEP_S - 1e-9)
    for _ in range(steps):
        for index in range(len(fleet.tick)):
            fleet.tick[index] += 1
            drive(fleet, chassis, solids, index, seconds / steps)
