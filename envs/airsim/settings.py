"""AirSim's `settings.json`: the keys that have an effect here, and the names of the rest."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import json5
import msgspec
import numpy as np
from msgspec import Meta, Struct, field, inspect

from envs.airsim.dialects import DEFAULT_PORT, Dialect
from envs.airsim.structs import GeoPoint, Real, Vec3
from envs.backend import Camera
from envs.rotations import from_angles

MAX_BYTES = 200_000
MAX_VEHICLES = 64
BAROMETER, IMU, GPS, MAGNETOMETER, DISTANCE, LIDAR = range(1, 7)

Mode = Literal["Multirotor", "Car", "ComputerVision"]
Side = Annotated[int, Meta(ge=1, le=4096)]
Degrees = Annotated[float, Meta(ge=-360, le=360)]
FieldOfView = Annotated[float, Meta(ge=1, le=170)]


class _Keys(Struct, rename="pascal", omit_defaults=True, kw_only=True):
    pass


class Point(_Keys):
    x: Real = 0.0
    y: Real = 0.0
    z: Real = 0.0

    @property
    def position(self) -> np.ndarray:
        return Vec3(self.x, self.y, self.z).array()


class Placed(Point):
    roll: Real = 0.0  # degrees
    pitch: Real = 0.0
    yaw: Real = 0.0

    @property
    def rotation(self) -> np.ndarray:
        return from_angles(*map(math.radians, (self.roll, self.pitch, self.yaw)))


class Capture(_Keys):
    image_type: int = 0
    width: Side = 256
    height: Side = 144
    fov_deg: FieldOfView = field(default=90.0, name="FOV_Degrees")


class Gimbal(_Keys):
    """Angles in the world, in degrees. One left out follows the body."""

    stabilization: Annotated[float, Meta(ge=0, le=1)] = 0.0
    roll: Real | None = None
    pitch: Real | None = None
    yaw: Real | None = None


class CameraSettings(Placed):
    capture_settings: list[Capture] = []
    gimbal: Gimbal | None = None
    external: bool = False  # Cosys-AirSim's


class Sensor(Placed):
    sensor_type: int = 0
    enabled: bool = False
    min_distance: Real = 0.2
    max_distance: Annotated[float, Meta(gt=0, le=1e4)] = 40.0
    range: Annotated[float, Meta(gt=0, le=1e5)] = 100.0
    number_of_channels: Annotated[int, Meta(ge=1, le=512)] = 16
    points_per_second: Annotated[int, Meta(ge=1, le=20_000_000)] = 100_000
    rotations_per_second: Annotated[float, Meta(ge=1, le=1000)] = 10.0
    measurements_per_cycle: Annotated[int, Meta(ge=1, le=8192)] | None = None  # Cosys-AirSim's
    top_deg: Degrees | None = field(default=None, name="VerticalFOVUpper")
    bottom_deg: Degrees | None = field(default=None, name="VerticalFOVLower")
    first_deg: Degrees = field(default=0.0, name="HorizontalFOVStart")
    last_deg: Degrees = field(default=360.0, name="HorizontalFOVEnd")
    data_frame: Literal["VehicleInertialFrame", "SensorLocalFrame", ""] = ""


class Vehicle(Placed):
    vehicle_type: str = ""
    auto_create: bool = True
    default_vehicle_state: str = ""
    cameras: dict[str, CameraSettings] = {}
    sensors: dict[str, Sensor] = {}


class RecordedCamera(_Keys):
    camera_name: str = ""
    camera_id: int | None = field(default=None, name="CameraID")  # its old name
    vehicle_name: str = ""
    image_type: int = 0
    pixels_as_float: bool = False
    compress: bool = True


class Recording(_Keys):
    enabled: bool = False
    folder: str = ""
    record_interval: Annotated[float, Meta(ge=0)] = 0.05
    record_on_move: bool = False
    cameras: list[RecordedCamera] = []


class Origin(_Keys):
    latitude: Annotated[float, Meta(ge=-89, le=89)] = 47.641468
    longitude: Degrees = -122.140165
    altitude: Annotated[float, Meta(ge=-1e4, le=1e5)] = 122.0

    @property
    def point(self) -> GeoPoint:
        return GeoPoint(self.latitude, self.longitude, self.altitude)


class TimeOfDay(_Keys):
    enabled: bool = False
    start_date_time: str = ""
    start_date_time_dst: bool = False
    celestial_clock_speed: Real = 1.0
    update_interval_secs: Real = 60.0


class Settings(_Keys):
    see_docs_at: str = ""
    settings_version: float = 0.0
    sim_mode: Mode | Literal["SkidVehicle", ""] = ""
    clock_speed: Annotated[float, Meta(gt=0, le=1000)] = 1.0
    api_server_port: Annotated[int, Meta(ge=0, le=65535)] = DEFAULT_PORT
    origin_geopoint: Origin = field(default_factory=Origin)
    wind: Point | None = None
    time_of_day: TimeOfDay = field(default_factory=TimeOfDay)
    camera_defaults: CameraSettings = field(default_factory=CameraSettings)
    external_cameras: dict[str, CameraSettings] = {}
    default_sensors: dict[str, Sensor] = {}
    recording: Recording = field(default_factory=Recording)
    vehicles: Annotated[dict[str, Vehicle], Meta(max_length=MAX_VEHICLES)] = {}

    @property
    def mode(self) -> Mode:
        """AirSim asks when `SimMode` is missing. Here the first vehicle's type decides."""
        if self.sim_mode:
            return "Car" if self.sim_mode == "SkidVehicle" else self.sim_mode
        return (
            mode_of(next((vehicle.vehicle_type for vehicle in self.vehicles.values()), ""))
            or "Multirotor"
        )


def mode_of(vehicle_type: str) -> Mode | None:
    types: dict[Mode, tuple[str, ...]] = {
        "Multirotor": ("simpleflight", "px4multirotor", "arducopter", "arducoptersolo"),
        "Car": ("physxcar", "boxcar", "ardurover", "cphusky", "pioneer"),
        "ComputerVision": ("computervision",),
    }
    return next((mode for mode, names in types.items() if vehicle_type.lower() in names), None)


@dataclass(frozen=True)
class SettingsFile:
    settings: Settings
    text: str = "{}"  # as strict JSON
    no_effect: tuple[str, ...] = ()


def _unused(given: Any, kind: inspect.Type, path: str) -> Iterator[str]:
    if isinstance(kind, inspect.UnionType):
        kind = kind.types[0]
    if isinstance(kind, inspect.ListType):
        yield from (key for item in given for key in _unused(item, kind.item_type, path))
    elif isinstance(kind, inspect.DictType):
        for name, item in given.items():
            yield from _unused(item, kind.value_type, f"{path}{name}.")
    elif isinstance(kind, inspect.StructType):
        if kind.cls is Sensor and given.get("SensorType") not in range(BAROMETER, LIDAR + 1):
            yield path.removesuffix(".")
            return
        fields = {each.encode_name: each.type for each in kind.fields}
        for key, item in given.items():
            yield from (
                _unused(item, fields[key], f"{path}{key}.") if key in fields else [path + key]
            )


def _without_unset(pairs: Mapping[str, Any]) -> dict[str, Any]:
    """AirSim's own examples write NaN for "leave as it is"."""
    return {key: value for key, value in pairs.items() if value is not None and value == value}


def read_settings(path: Path) -> SettingsFile:
    """Comments and trailing commas are accepted. Keys are case-sensitive, as in AirSim."""
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} is over {MAX_BYTES:,} bytes, the limit for a settings file")
    try:
        given = json5.loads(path.read_text(encoding="utf-8-sig"), object_hook=_without_unset)
        settings = msgspec.convert(given, Settings, strict=False)
    except (ValueError, RecursionError) as error:
        raise ValueError(
            f"{path} is not a settings file in UTF-8 that can be used: {error}"
        ) from error
    unused = dict.fromkeys(_unused(given, inspect.type_info(Settings), ""))
    return SettingsFile(settings, msgspec.json.encode(given).decode(), tuple(unused))


def settings_for(
    camera: Camera, dialect: Dialect, vehicles: int = 1, mode: Mode = "Multirotor"
) -> bytes:
    """The `settings.json` that gives a scenario its camera and its sensors."""
    types = (0, 1, 5)  # colour, depth and segmentation
    grown = max(camera.stretch, 1)  # AirSim's pixels are square
    width, height = round(camera.width * grown), round(camera.height * grown / camera.stretch)
    size = {"Width": width, "Height": height, "FOV_Degrees": camera.fov_deg}
    sensors = {
        "imu": Sensor(sensor_type=IMU, enabled=True),
        "gps": Sensor(sensor_type=GPS, enabled=True),
    }
    kind = "PhysXCar" if mode == "Car" else "SimpleFlight"
    content = {
        "SettingsVersion": 2.0 if dialect.is_cosys else 1.2,
        "SimMode": mode,
        "CameraDefaults": {"CaptureSettings": [{"ImageType": each} | size for each in types]},
        "Vehicles": {
            f"Skyloop{index + 1}": Vehicle(vehicle_type=kind, y=2.0 * index, sensors=sensors)
            for index in range(vehicles)
        },
    }
    return msgspec.json.format(msgspec.json.encode(content)) + b"\n"
