"""How a served quadrotor carries out each kind of move. Positions are in the shared frame."""

import math
from collections.abc import Callable

import numpy as np

from envs.airsim.server.clock import Clock
from envs.airsim.server.vehicle import Move, Setpoint, Vehicle
from envs.airsim.structs import YawMode
from envs.rotations import wrapped
from envs.sim.fleet import ROTORS, WORLD_VELOCITY
from envs.sim.quadrotor import GRAVITY

FORWARD_ONLY = 1
NO_TURN = YawMode(True, 0.0)
ROTORS_OFF: Setpoint = (ROTORS, (0.0, 0.0, 0.0, 0.0))
POSITION_GAIN, YAW_GAIN = 1.5, 3.0  # 1/s
MAX_YAW_RATE, MAX_CLIMB, MAX_SPEED = 3.0, 5.0, 30.0
BRAKING = 2.0  # m/s², planned for the end of a path
ARRIVED_M = 0.2
STUCK_S = 8.0  # a path that gains no ground for this long has failed
GRACE_S = 0.06  # the last setpoint holds this long, so that a stream of short moves is smooth
FULL_THROTTLE_N = 4 * 4.179  # AirSim's airframe, so that users' throttles hover where they did


def yaw_rate_towards(vehicle: Vehicle, yaw: float) -> float:
    return min(max(YAW_GAIN * wrapped(yaw - vehicle.yaw), -MAX_YAW_RATE), MAX_YAW_RATE)


def climb_towards(vehicle: Vehicle, z: float) -> float:
    return float(np.clip(POSITION_GAIN * (z - vehicle.position[2]), -MAX_CLIMB, MAX_CLIMB))


def throttle_towards(vehicle: Vehicle, z: float) -> float:
    """As a share of FULL_THROTTLE_N."""
    lift = GRAVITY - 4 * (climb_towards(vehicle, z) - vehicle.velocity[2])
    return float(lift / max(vehicle.rotation[2, 2], 0.3) / FULL_THROTTLE_N)


def travel(
    vehicle: Vehicle, velocity: np.ndarray, drivetrain: int = 0, turn: YawMode = NO_TURN
) -> Setpoint:
    angle = math.radians(turn.yaw_or_rate)
    if turn.is_rate:
        rate = min(max(angle, -4 * math.pi), 4 * math.pi)
    elif drivetrain == FORWARD_ONLY:
        is_moving = math.hypot(*velocity[:2]) > 0.3
        rate = yaw_rate_towards(vehicle, math.atan2(velocity[1], velocity[0]) + angle) * is_moving
    else:
        rate = yaw_rate_towards(vehicle, angle)
    return WORLD_VELOCITY, (*velocity.clip(-MAX_SPEED, MAX_SPEED), rate)


def timed(clock: Clock, duration_s: float, setpoint: Callable[[], Setpoint]) -> Move:
    end = clock.seconds() + duration_s - 1e-9
    while clock.seconds() < end:
        yield setpoint()
    return True


def until(
    clock: Clock, timeout_s: float, setpoint: Callable[[], Setpoint], is_done: Callable[[], bool]
) -> Move:
    end = clock.seconds() + timeout_s
    while not is_done():
        if clock.seconds() >= end:
            return False
        yield setpoint()
    return True


def station(vehicle: Vehicle, turn: YawMode | None = None) -> Callable[[], Setpoint]:
    """Brake, and stay there."""
    spot = vehicle.position + vehicle.velocity * (0.3 + np.linalg.norm(vehicle.velocity) / 14)
    return lambda: travel(vehicle, POSITION_GAIN * (spot - vehicle.position), 0, turn or NO_TURN)


def idle(vehicle: Vehicle, clock: Clock, grace_s: float = 0.0) -> Move:
    """What a quadrotor does between moves."""
    fleet = vehicle.backend.fleet
    last = int(fleet.mode[vehicle.index]), tuple(fleet.setpoint[vehicle.index])
    yield from timed(clock, grace_s, lambda: last)
    hold = station(vehicle)
    while True:
        yield hold() if vehicle.is_armed and not vehicle.is_landed else ROTORS_OFF


def follow(
    vehicle: Vehicle,
    clock: Clock,
    path: np.ndarray,
    speed: float,
    timeout_s: float,
    drivetrain: int,
    turn: YawMode,
    lookahead_m: float,
) -> Move:
    """Chase a point that slides along the path ahead of the vehicle."""
    points = np.vstack([vehicle.position, path])
    marks = np.append(0, np.linalg.norm(np.diff(points, axis=0), axis=1).cumsum())
    columns = np.ascontiguousarray(points.T)
    lookahead_m = lookahead_m if lookahead_m > 0 else max(0.5 * speed, 0.4)
    along = 0.0
    gained_at = clock.seconds()
    closest = math.inf
    end = clock.seconds() + timeout_s
    while True:
        here = vehicle.position
        # Only forwards, and only nearby, so that a path may cross itself.
        stations = np.minimum(along + np.linspace(0, lookahead_m, 21), marks[-1])
        ahead = np.column_stack([np.interp(stations, marks, column) for column in columns])
        distances = np.linalg.norm(ahead - here, axis=1)
        along = float(stations[distances.argmin()])
        left_m = marks[-1] - stations[-1] + distances[-1]
        if left_m < ARRIVED_M:
            return True
        if left_m < closest - min(0.05, speed):
            closest, gained_at = left_m, clock.seconds()
        if clock.seconds() >= end or clock.seconds() - gained_at > STUCK_S:
            return False
        pace = min(speed, math.sqrt(2 * BRAKING * left_m), POSITION_GAIN * left_m)
        yield travel(
            vehicle, (ahead[-1] - here) * (pace / max(distances[-1], 1e-6)), drivetrain, turn
        )
