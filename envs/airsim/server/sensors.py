"""Methods for sensors."""

import numpy as np

from envs.airsim import settings, wire
from envs.airsim.geography import SEA_LEVEL_PA, magnetic_field, standard_air, to_geo
from envs.airsim.server.registry import method
from envs.airsim.server.simulation import Simulation
from envs.airsim.server.vehicle import Vehicle
from envs.airsim.structs import (
    Barometer,
    Distance,
    Gnss,
    Gps,
    Imu,
    Lidar,
    Magnetometer,
    Name,
    Pose,
    Quat,
    Vec3,
)
from envs.rotations import quaternion
from envs.sim.ranging import cast
from envs.sim.render.shapes import directions

FIX_3D = 3
MAX_BEAMS = 1_000_000  # in one sweep


def _sensor(vehicle: Vehicle, kind: int, name: str) -> settings.Sensor:
    """An empty name means the first of its kind."""
    found = {key: sensor for key, sensor in vehicle.sensors.items() if sensor.sensor_type == kind}
    if not found or (name and name not in found):
        raise ValueError(
            f"{vehicle.name} has no sensor {name!r} of SensorType {kind}; "
            f"of that type it has: {', '.join(found) or 'none'}"
        )
    return found[name or next(iter(found))]


@method("getImuData")
def imu(sim: Simulation, name: Name, vehicle: Vehicle) -> Imu:
    _sensor(vehicle, settings.IMU, name)
    readings, index = sim.backend.sense(), vehicle.index
    motion = map(Vec3.of, (readings.gyroscope[index], readings.accelerometer[index]))
    return Imu(sim.clock.now_ns, Quat.of(quaternion(*readings.attitude[index])), *motion)


@method("getGpsData")
def gps(sim: Simulation, name: Name, vehicle: Vehicle) -> Gps:
    _sensor(vehicle, settings.GPS, name)
    readings = sim.backend.sense()
    error_m = sim.backend.noise.gps_position
    now_ns = sim.clock.now_ns
    point = to_geo(sim.place, readings.gps_position[vehicle.index])
    velocity = readings.gps_velocity[vehicle.index]
    return Gps(
        now_ns, Gnss(point, error_m, error_m, Vec3.of(velocity), FIX_3D, now_ns // 1000), True
    )


@method("getBarometerData")
def barometer(sim: Simulation, name: Name, vehicle: Vehicle) -> Barometer:
    _sensor(vehicle, settings.BAROMETER, name)
    altitude = to_geo(sim.place, vehicle.position).altitude
    return Barometer(sim.clock.now_ns, altitude, standard_air(altitude)[0], SEA_LEVEL_PA / 100)


@method("getMagnetometerData")
def magnetometer(sim: Simulation, name: Name, vehicle: Vehicle) -> Magnetometer:
    _sensor(vehicle, settings.MAGNETOMETER, name)
    return Magnetometer(sim.clock.now_ns, Vec3.of(magnetic_field(sim.place) @ vehicle.rotation), [])


def _cast(
    sim: Simulation, vehicle: Vehicle, sensor: settings.Sensor, beams: np.ndarray, range_m: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Ranges and instances for beams about a sensor, and its pose about the vehicle's origin."""
    position = vehicle.position + vehicle.rotation @ sensor.position
    rotation = vehicle.rotation @ sensor.rotation
    ranges, struck = cast(
        sim.world, sim.backend.seen_by(vehicle.index), position, beams @ rotation.T, range_m
    )
    return ranges, struck, position - vehicle.origin, rotation


@method("getDistanceSensorData")
def distance(sim: Simulation, name: Name, vehicle: Vehicle) -> Distance:
    sensor = _sensor(vehicle, settings.DISTANCE, name)
    ranges, *_ = _cast(sim, vehicle, sensor, np.eye(3)[:1], sensor.max_distance)
    reading = min(float(ranges[0]), sensor.max_distance)
    mount = Pose.of(sensor.position, sensor.rotation)
    return Distance(sim.clock.now_ns, reading, sensor.min_distance, sensor.max_distance, mount)


def _beams(sensor: settings.Sensor, is_car: bool) -> np.ndarray:
    """One whole turn. Beams outside the horizontal field of view are not fired."""
    top, bottom = (10.0, -10.0) if is_car else (-15.0, -45.0)
    elevations = np.linspace(
        top if sensor.top_deg is None else sensor.top_deg,
        bottom if sensor.bottom_deg is None else sensor.bottom_deg,
        sensor.number_of_channels,
    )
    each = sensor.measurements_per_cycle or max(
        round(sensor.points_per_second / sensor.rotations_per_second / len(elevations)), 1
    )
    if each * len(elevations) > MAX_BEAMS:
        raise ValueError(f"a lidar's sweep has at most {MAX_BEAMS:,} points")
    turned = np.arange(each) * 360 / each
    azimuths = (
        sensor.first_deg + turned[turned <= ((sensor.last_deg - sensor.first_deg) % 360 or 360)]
    )
    return directions(np.radians(azimuths), np.radians(elevations)[:, None]).reshape(-1, 3)


@method("getLidarData")
def lidar(sim: Simulation, name: Name, vehicle: Vehicle) -> Lidar:
    sensor = _sensor(vehicle, settings.LIDAR, name)
    objects = sim.objects
    beams = _beams(sensor, sim.mode == "Car")
    ranges, struck, position, rotation = _cast(sim, vehicle, sensor, beams, sensor.range)
    returned = np.isfinite(ranges) & (struck > 0)
    points = beams[returned] * ranges[returned, None]
    frame = sensor.data_frame or (
        "SensorLocalFrame" if sim.dialect.is_cosys else "VehicleInertialFrame"
    )
    if frame == "VehicleInertialFrame":
        points = points @ rotation.T + position
    found = Lidar(
        time_stamp=sim.clock.now_ns,
        point_cloud=wire.float_array(points),
        pose=Pose.of(position, rotation),
    )
    numbers = list(map(objects.whole, struck[returned].tolist()))
    if sim.dialect.is_cosys:
        found.groundtruth = [objects.names[number] for number in numbers]
    else:
        found.segmentation = objects.ids[numbers].tolist()
    return found
