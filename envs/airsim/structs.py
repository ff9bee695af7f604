"""AirSim's structs, with their fields in wire order. A field left UNSET is not sent."""

from enum import IntEnum
from typing import Annotated, Any, Self

import numpy as np
from msgspec import UNSET, Meta, Struct, UnsetType
from numpy.typing import ArrayLike

from envs.rotations import from_quaternion, to_quaternion

LIMIT = 1e6  # of any coordinate, speed or angle
Real = Annotated[float, Meta(ge=-LIMIT, le=LIMIT)]
Seconds = Annotated[float, Meta(ge=-LIMIT)]  # the stock clients send 3e38 for "no limit"
Name = Annotated[str, Meta(max_length=1000)]


class ImageType(IntEnum):
    SCENE, DEPTH_PLANAR, DEPTH_PERSPECTIVE, DEPTH_VIS, DISPARITY = range(5)
    SEGMENTATION, SURFACE_NORMALS, INFRARED = range(5, 8)


def _numbers(*values: float) -> np.ndarray:
    if not all(abs(value) <= LIMIT for value in values):
        raise ValueError(f"{values} must be finite, and within ±{LIMIT:g}")
    return np.array(values)


class Vec2(Struct, frozen=True):
    x_val: float = 0.0
    y_val: float = 0.0


class Vec3(Struct, frozen=True):
    x_val: float = 0.0
    y_val: float = 0.0
    z_val: float = 0.0

    @classmethod
    def of(cls, values: ArrayLike) -> Self:
        return cls(*np.asarray(values, float).tolist())

    def array(self) -> np.ndarray:
        return _numbers(self.x_val, self.y_val, self.z_val)


class Quat(Struct, frozen=True):
    w_val: float = 1.0
    x_val: float = 0.0
    y_val: float = 0.0
    z_val: float = 0.0

    @classmethod
    def of(cls, xyzw: np.ndarray) -> Self:
        x, y, z, w = xyzw.tolist()
        return cls(w, x, y, z)

    def array(self) -> np.ndarray:
        """As x y z w, of unit length."""
        values = _numbers(self.x_val, self.y_val, self.z_val, self.w_val)
        if (size := np.linalg.norm(values)) < 1e-6:
            raise ValueError("a quaternion of zeros is no orientation")
        return values / size

    def matrix(self) -> np.ndarray:
        return from_quaternion(self.array())


class Pose(Struct, frozen=True):
    position: Vec3 = Vec3()
    orientation: Quat = Quat()

    @classmethod
    def of(cls, position: np.ndarray, rotation: np.ndarray) -> Self:
        return cls(Vec3.of(position), Quat.of(to_quaternion(rotation)))


NOWHERE = Vec3(np.nan, np.nan, np.nan)
UNKNOWN_POSE = Pose(NOWHERE, Quat(np.nan, np.nan, np.nan, np.nan))


class GeoPoint(Struct, frozen=True):
    latitude: float
    longitude: float
    altitude: float


class YawMode(Struct, frozen=True):
    is_rate: bool = True
    yaw_or_rate: Real = 0.0  # degrees


class Kinematics(Struct, frozen=True):
    position: Vec3 = Vec3()
    orientation: Quat = Quat()
    linear_velocity: Vec3 = Vec3()
    angular_velocity: Vec3 = Vec3()
    linear_acceleration: Vec3 = Vec3()
    angular_acceleration: Vec3 = Vec3()


class Environment(Struct):
    position: Vec3
    geo_point: GeoPoint
    gravity: Vec3
    air_pressure: float
    temperature: float
    air_density: float


class Collision(Struct, frozen=True):
    has_collided: bool = False
    penetration_depth: float = 0.0
    time_stamp: int = 0
    normal: Vec3 = Vec3()
    impact_point: Vec3 = Vec3()
    position: Vec3 = Vec3()
    object_name: str = ""
    object_id: int = -1


class RCData(Struct):
    timestamp: int = 0
    pitch: float = 0.0
    roll: float = 0.0
    throttle: float = 0.0
    yaw: float = 0.0
    left_z: float = 0.0
    right_z: float = 0.0
    switches: int = 0
    vendor_id: str = ""
    is_initialized: bool = False
    is_valid: bool = False


class MultirotorState(Struct):
    collision: Collision
    kinematics_estimated: Kinematics
    gps_location: GeoPoint
    timestamp: int
    landed_state: int
    rc_data: RCData
    ready: bool | UnsetType = UNSET  # Colosseum's, from here on
    ready_message: str | UnsetType = UNSET
    can_arm: bool | UnsetType = UNSET


class Rotor(Struct):
    thrust: float
    torque_scaler: float
    speed: float


class RotorStates(Struct):
    rotors: list[Rotor]
    timestamp: int


class CarControls(Struct, frozen=True):
    throttle: Real = 0.0
    steering: Real = 0.0
    brake: Real = 0.0
    handbrake: bool = False
    is_manual_gear: bool = False
    manual_gear: int = 0
    gear_immediate: bool = True


class CarState(Struct):
    speed: float
    gear: int
    rpm: float
    maxrpm: float
    handbrake: bool
    kinematics_estimated: Kinematics
    timestamp: int


class ImageRequest(Struct):
    camera_name: Name = "0"
    image_type: int = 0
    pixels_as_float: bool = False
    compress: bool = False
    annotation_name: Name | UnsetType = UNSET  # Cosys-AirSim's


class ImageResponse(Struct):
    image_data_uint8: Any  # bytes
    image_data_float: Any  # floats
    camera_position: Vec3
    camera_name: str
    camera_orientation: Quat
    time_stamp: int
    message: str
    pixels_as_float: bool
    compress: bool
    width: int
    height: int
    image_type: int
    annotation_name: str | UnsetType = UNSET


class Projection(Struct):
    matrix: list[list[float]]


class CameraInfo(Struct):
    pose: Pose
    fov: float
    proj_mat: Projection


class Box2D(Struct):
    min: Vec2
    max: Vec2


class Box3D(Struct):
    min: Vec3
    max: Vec3


class Detection(Struct):
    name: str
    geo_point: GeoPoint
    box2D: Box2D  # noqa: N815 - the wire's spelling
    box3D: Box3D  # noqa: N815
    relative_pose: Pose


class Imu(Struct):
    time_stamp: int
    orientation: Quat
    angular_velocity: Vec3
    linear_acceleration: Vec3


class Barometer(Struct):
    time_stamp: int
    altitude: float
    pressure: float
    qnh: float


class Magnetometer(Struct):
    time_stamp: int
    magnetic_field_body: Vec3
    magnetic_field_covariance: list[float]


class Gnss(Struct):
    geo_point: GeoPoint
    eph: float
    epv: float
    velocity: Vec3
    fix_type: int
    time_utc: int


class Gps(Struct):
    time_stamp: int
    gnss: Gnss
    is_valid: bool


class Distance(Struct):
    time_stamp: int
    distance: float
    min_distance: float
    max_distance: float
    relative_pose: Pose


class Lidar(Struct, kw_only=True):
    time_stamp: int
    point_cloud: Any
    groundtruth: list[str] | UnsetType = UNSET  # Cosys-AirSim's, in place of `segmentation`
    pose: Pose
    segmentation: list[int] | UnsetType = UNSET
