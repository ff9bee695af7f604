"""Methods for the session, the clock, and any kind of vehicle."""

import logging
import math
from concurrent.futures import Future
from typing import Annotated

import numpy as np
from msgspec import Meta
from msgspec.structs import astuple, replace

from envs.airsim import settings
from envs.airsim.geography import standard_air, to_geo
from envs.airsim.server.registry import method
from envs.airsim.server.simulation import Simulation
from envs.airsim.server.vehicle import Vehicle
from envs.airsim.structs import (
    CarControls,
    Collision,
    Environment,
    GeoPoint,
    Kinematics,
    Name,
    Pose,
    Real,
    Seconds,
    Vec3,
)
from envs.rotations import to_angles
from envs.sim.collisions import NOTHING
from envs.sim.fleet import try_move
from envs.sim.quadrotor import GRAVITY

FRAME_S = 1 / 60
MAX_SPEED, MAX_RATE = 1000.0, 100.0  # m/s and rad/s, past which the physics' step is too long

log = logging.getLogger(__name__)


@method("ping")
def ping(_sim: Simulation) -> bool:
    return True


@method("getServerVersion")
@method("getMinRequiredClientVersion")
def version(sim: Simulation) -> int:
    return sim.dialect.version


@method("getSettingsString")
def settings_string(sim: Simulation) -> str:
    return sim.file.text


@method("reset")
def reset(sim: Simulation) -> None:
    sim.reset()


@method("simPrintLogMessage")
def print_message(_sim: Simulation, message: str, parameter: str, _severity: int) -> None:
    log.info("%.500r", message + parameter)


@method("simSetTraceLine")
def set_trace_line(
    _sim: Simulation, _rgba: list[Real], _thickness: Real, _vehicle: Vehicle
) -> None:
    """The line shows in Unreal's window alone, and never in an image or a reply."""


@method("simPause")
def pause(sim: Simulation, is_paused: bool) -> None:
    sim.clock.pause(is_paused)


@method("simIsPaused")
def is_paused(sim: Simulation) -> bool:
    return sim.clock.is_paused


@method("simContinueForTime")
def continue_for_time(sim: Simulation, seconds: Seconds) -> Future[None] | None:
    if sim.mode == "ComputerVision":
        raise ValueError("there is no physics to continue in ComputerVision mode")
    continued = sim.clock.continue_for(seconds)
    return None if sim.mode == "Car" else continued


@method("simContinueForFrames")
def continue_for_frames(sim: Simulation, frames: Annotated[int, Meta(ge=0)]) -> Future[None]:
    return sim.clock.continue_for(frames * FRAME_S)


@method("startRecording")
def start_recording(sim: Simulation) -> None:
    sim.recorder.start()


@method("stopRecording")
def stop_recording(sim: Simulation) -> None:
    sim.recorder.stop()


@method("isRecording")
def is_recording(sim: Simulation) -> bool:
    return sim.recorder.folder is not None


@method("listVehicles")
def list_vehicles(sim: Simulation) -> list[str]:
    return list(sim.vehicles)


@method("simAddVehicle")
def add_vehicle(
    sim: Simulation, name: Name, vehicle_type: Name, pose: Pose, pawn_path: Name
) -> bool:
    if pawn_path:
        raise ValueError("there are no Unreal pawns here, so pawn_path must be empty")
    x, y, z = pose.position.array().tolist()
    roll, pitch, yaw = map(math.degrees, to_angles(pose.orientation.matrix()))
    sim.add_vehicle(
        name,
        settings.Vehicle(x=x, y=y, z=z, roll=roll, pitch=pitch, yaw=yaw, vehicle_type=vehicle_type),
    )
    return True


@method("enableApiControl")
def enable_api_control(sim: Simulation, is_enabled: bool, vehicle: Vehicle) -> None:
    vehicle.has_api_control = is_enabled
    if not is_enabled:
        vehicle.controls = CarControls()
        sim.stand_by(vehicle)


@method("isApiControlEnabled")
def has_api_control(_sim: Simulation, vehicle: Vehicle) -> bool:
    return vehicle.has_api_control


@method("armDisarm")
def arm(sim: Simulation, is_armed: bool, vehicle: Vehicle) -> bool:
    if is_armed != vehicle.is_armed:
        vehicle.is_armed = is_armed
        sim.stand_by(vehicle)
    return True


@method("cancelLastTask")
def cancel_last_task(sim: Simulation, vehicle: Vehicle) -> None:
    sim.stand_by(vehicle)


@method("getHomeGeoPoint")
def home(sim: Simulation, vehicle: Vehicle) -> GeoPoint:
    return to_geo(sim.place, vehicle.origin)


@method("simGetVehiclePose")
def get_pose(_sim: Simulation, vehicle: Vehicle) -> Pose:
    return vehicle.pose


@method("simSetVehiclePose")
def set_pose(sim: Simulation, pose: Pose, ignore_collision: bool, vehicle: Vehicle) -> None:
    """NaN leaves the position, or the orientation, as it is."""
    keeps_position, keeps_rotation = (np.isnan(astuple(part)).any() for part in astuple(pose))
    start = vehicle.position
    rotation = vehicle.rotation if keeps_rotation else pose.orientation.matrix()
    end = start if keeps_position else pose.position.array() + vehicle.origin
    if not ignore_collision:
        backend, reached, blocked = sim.backend, 0.0, 2.0
        while reached < 1 and blocked - reached > 1e-6:  # bisect for the point of contact
            share = (reached + blocked) / 2
            north, east, down = (start + (end - start) * share).tolist()
            hit = try_move(
                backend.fleet,
                backend.stage.solids,
                vehicle.index,
                (north, east, down),
                backend.design.radius_m,
            )
            reached, blocked = (share, blocked) if hit == NOTHING else (reached, share)
        end = vehicle.position
        sim.note_contact(vehicle)
    sim.place_vehicle(vehicle, end, rotation)


@method("simGetGroundTruthKinematics")
def get_kinematics(_sim: Simulation, vehicle: Vehicle) -> Kinematics:
    return vehicle.kinematics


@method("simSetKinematics")
def set_kinematics(
    sim: Simulation, state: Kinematics, ignore_collision: bool, vehicle: Vehicle
) -> None:
    fleet, index = sim.backend.fleet, vehicle.index
    velocity = state.linear_velocity.array()
    rates = state.angular_velocity.array()
    if np.abs(velocity).max() > MAX_SPEED or np.abs(rates).max() > MAX_RATE:
        raise ValueError(f"speeds go up to {MAX_SPEED:g} m/s, and rates to {MAX_RATE:g} rad/s")
    set_pose(sim, Pose(state.position, state.orientation), ignore_collision, vehicle)
    fleet.velocity[index] = velocity
    fleet.rates[index] = rates
    fleet.integral[index] = 0
    fleet.acceleration[index] = 0
    sim.place_vehicle(vehicle, vehicle.position, vehicle.rotation)


@method("simGetGroundTruthEnvironment")
def environment(sim: Simulation, vehicle: Vehicle) -> Environment:
    point = to_geo(sim.place, vehicle.position)
    return Environment(
        vehicle.pose.position, point, Vec3(0, 0, GRAVITY), *standard_air(point.altitude)
    )


@method("simGetCollisionInfo")
def collision(_sim: Simulation, vehicle: Vehicle) -> Collision:
    """Reading clears the flag, and keeps the rest."""
    found = vehicle.collision
    vehicle.collision = replace(vehicle.collision, has_collided=False)
    return found
