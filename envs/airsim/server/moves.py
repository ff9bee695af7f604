"""Methods of Multirotor mode. A move's reply is held back until it ends."""

import math
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta

from envs.airsim.geography import to_geo, to_ned
from envs.airsim.server import piloting
from envs.airsim.server.piloting import FORWARD_ONLY, NO_TURN, follow, station, timed, travel, until
from envs.airsim.server.registry import method
from envs.airsim.server.simulation import Simulation
from envs.airsim.server.vehicle import Setpoint, Vehicle
from envs.airsim.structs import (
    Collision,
    GeoPoint,
    MultirotorState,
    RCData,
    Real,
    Rotor,
    RotorStates,
    Seconds,
    Vec3,
    YawMode,
)
from envs.rotations import from_angles, wrapped
from envs.sim.embedded import QUADROTOR
from envs.sim.fleet import ATTITUDE, RATES, ROTORS

Drivetrain = Literal[0, 1]
Speed = Annotated[float, Meta(gt=0, le=1e6)]
Reply = Future[bool]

TAKEOFF_M, GENTLY_MPS, LANDING_MPS, AT_REST_MPS = 2.0, 0.5, 0.2, 0.05
THROTTLE_SHARE = piloting.FULL_THROTTLE_N / 4 / QUADROTOR.max_thrust_n
FULL_ROTOR_RATE = 669.9  # rad/s, of AirSim's rotor at full throttle

move = partial(method, only_in="Multirotor")


@move("moveOnPath")
def on_path(
    sim: Simulation,
    path: list[Vec3],
    speed: Speed,
    timeout_s: Seconds,
    drivetrain: Drivetrain,
    turn: YawMode,
    lookahead_m: Real,
    _adaptive: Real,
    drone: Vehicle,
) -> Reply:
    if drivetrain == FORWARD_ONLY and turn.is_rate:
        raise ValueError("with the ForwardOnly drivetrain, yaw must be an angle and not a rate")
    points = np.array([point.array() for point in path]).reshape(-1, 3) + drone.origin
    speed = min(speed, piloting.MAX_SPEED)
    return sim.begin(
        drone, follow(drone, sim.clock, points, speed, timeout_s, drivetrain, turn, lookahead_m)
    )


@move("moveToPosition")
def to_position(
    sim: Simulation,
    x: Real,
    y: Real,
    z: Real,
    speed: Speed,
    timeout_s: Seconds,
    drivetrain: Drivetrain,
    turn: YawMode,
    lookahead_m: Real,
    adaptive: Real,
    drone: Vehicle,
) -> Reply:
    return on_path(
        sim, [Vec3(x, y, z)], speed, timeout_s, drivetrain, turn, lookahead_m, adaptive, drone
    )


@move("moveToGPS")
def to_gps(
    sim: Simulation,
    latitude: Real,
    longitude: Real,
    altitude: Real,
    speed: Speed,
    timeout_s: Seconds,
    drivetrain: Drivetrain,
    turn: YawMode,
    lookahead_m: Real,
    adaptive: Real,
    drone: Vehicle,
) -> Reply:
    goal = Vec3.of(to_ned(sim.place, GeoPoint(latitude, longitude, altitude)) - drone.origin)
    return on_path(sim, [goal], speed, timeout_s, drivetrain, turn, lookahead_m, adaptive, drone)


@move("moveToZ")
def to_z(
    sim: Simulation,
    z: Real,
    speed: Speed,
    timeout_s: Seconds,
    turn: YawMode,
    lookahead_m: Real,
    adaptive: Real,
    drone: Vehicle,
) -> Reply:
    here = drone.pose.position
    return on_path(
        sim,
        [Vec3(here.x_val, here.y_val, z)],
        speed,
        timeout_s,
        0,
        turn,
        lookahead_m,
        adaptive,
        drone,
    )


@move("takeoff")
def take_off(sim: Simulation, timeout_s: Seconds, drone: Vehicle) -> Reply:
    if (speed := np.linalg.norm(drone.velocity)) > AT_REST_MPS:
        raise ValueError(
            f"{drone.name} cannot take off, as it is already moving at {speed:.2f} m/s"
        )
    return to_z(
        sim, drone.pose.position.z_val - TAKEOFF_M, GENTLY_MPS, timeout_s, NO_TURN, -1, 1, drone
    )


@move("goHome")
def go_home(sim: Simulation, timeout_s: Seconds, drone: Vehicle) -> Reply:
    return on_path(sim, [Vec3()], GENTLY_MPS, timeout_s, 0, NO_TURN, -1, 1, drone)


@move("land")
def land(sim: Simulation, timeout_s: Seconds, drone: Vehicle) -> Reply:
    sinking = partial(travel, drone, np.array([0, 0, LANDING_MPS]))
    return sim.begin(
        drone, until(sim.clock, min(timeout_s, 3600), sinking, lambda: drone.is_landed)
    )


@move("hover")
def hover(sim: Simulation, drone: Vehicle) -> Reply:
    return sim.begin(
        drone,
        until(sim.clock, 10, station(drone), lambda: bool(np.linalg.norm(drone.velocity) < 0.1)),
    )


@move("rotateToYaw")
def rotate_to_yaw(
    sim: Simulation, yaw_deg: Real, timeout_s: Seconds, margin_deg: Real, drone: Vehicle
) -> Reply:
    def faces_it() -> bool:
        return abs(wrapped(math.radians(yaw_deg) - drone.yaw)) <= math.radians(max(margin_deg, 0.1))

    return sim.begin(
        drone, until(sim.clock, timeout_s, station(drone, YawMode(False, yaw_deg)), faces_it)
    )


@move("rotateByYawRate")
def rotate_by_yaw_rate(
    sim: Simulation, rate_deg: Real, duration_s: Seconds, drone: Vehicle
) -> Reply:
    return sim.begin(drone, timed(sim.clock, duration_s, station(drone, YawMode(True, rate_deg))))


def _by_velocity(about_body: bool, holds_z: bool) -> Callable[..., Reply]:
    def by_velocity(
        sim: Simulation,
        vx: Real,
        vy: Real,
        vertical: Real,
        duration_s: Seconds,
        drivetrain: Drivetrain,
        turn: YawMode,
        drone: Vehicle,
    ) -> Reply:
        velocity = from_angles(0, 0, drone.yaw * about_body) @ [vx, vy, vertical]

        def setpoint() -> Setpoint:
            if holds_z:
                velocity[2] = piloting.climb_towards(drone, vertical + drone.origin[2])
            return travel(drone, velocity, drivetrain, turn)

        return sim.begin(drone, timed(sim.clock, duration_s, setpoint))

    return by_velocity


def _by_angles(mode: int, holds_yaw: bool, holds_z: bool) -> Callable[..., Reply]:
    def by_angles(
        sim: Simulation,
        roll: Real,
        pitch: Real,
        yaw: Real,
        vertical: Real,
        duration_s: Seconds,
        drone: Vehicle,
    ) -> Reply:
        limit = 1.4 if mode == ATTITUDE else 4 * math.pi

        def setpoint() -> Setpoint:
            rate = piloting.yaw_rate_towards(drone, yaw) if holds_yaw else yaw
            throttle = (
                piloting.throttle_towards(drone, vertical + drone.origin[2])
                if holds_z
                else vertical
            )
            most = np.array([limit, limit, 4 * math.pi])
            return mode, (
                *np.clip([roll, pitch, rate], -most, most),
                min(max(throttle, 0), 1) * THROTTLE_SHARE,
            )

        return sim.begin(drone, timed(sim.clock, duration_s, setpoint))

    return by_angles


for _holds_z, _speed_suffix, _angle_suffix in ((False, "", "Throttle"), (True, "Z", "Z")):
    move(f"moveByVelocity{_speed_suffix}")(_by_velocity(False, _holds_z))
    move(f"moveByVelocity{_speed_suffix}BodyFrame")(_by_velocity(True, _holds_z))
    move(f"moveByRollPitchYaw{_angle_suffix}")(_by_angles(ATTITUDE, True, _holds_z))
    move(f"moveByRollPitchYawrate{_angle_suffix}")(_by_angles(ATTITUDE, False, _holds_z))
    move(f"moveByAngleRates{_angle_suffix}")(_by_angles(RATES, False, _holds_z))


@move("moveByMotorPWMs")
def by_motors(
    sim: Simulation,
    front_right: Real,
    rear_left: Real,
    front_left: Real,
    rear_right: Real,
    duration_s: Seconds,
    drone: Vehicle,
) -> Reply:
    shares = tuple(np.clip([front_right, rear_left, front_left, rear_right], 0, 1) * THROTTLE_SHARE)
    return sim.begin(drone, timed(sim.clock, duration_s, lambda: (ROTORS, shares)))


@move("getMultirotorState")
def state(sim: Simulation, drone: Vehicle) -> MultirotorState:
    place = to_geo(sim.place, drone.position)
    flying = int(not drone.is_landed)
    found = MultirotorState(
        Collision(), drone.kinematics, place, sim.clock.now_ns, flying, RCData()
    )
    if sim.dialect.name == "colosseum":
        found.ready, found.ready_message, found.can_arm = True, "", True
    return found


@move("getRotorStates")
def rotor_states(sim: Simulation, drone: Vehicle) -> RotorStates:
    rotors = [
        Rotor(
            thrust,
            spin * thrust * QUADROTOR.torque_per_thrust_m,
            FULL_ROTOR_RATE * math.sqrt(4 * thrust / piloting.FULL_THROTTLE_N),
        )
        for thrust, spin in zip(
            sim.backend.fleet.actuators[drone.index].tolist(), (-1, -1, 1, 1), strict=True
        )
    ]
    return RotorStates(rotors, sim.clock.now_ns)
