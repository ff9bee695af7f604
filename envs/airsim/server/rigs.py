"""A served camera: where it is mounted, and its size and lens for each type of image."""

import math
from dataclasses import dataclass, field

import numpy as np

from envs.airsim.settings import CameraSettings, Capture, Gimbal, Mode, Settings, Vehicle
from envs.backend import Camera
from envs.rotations import from_angles, to_angles

DISTORTION_NAMES = ("K1", "K2", "K3", "P1", "P2")
NUMBERED = ("front_center", "front_right", "front_left", "bottom_center", "back_center")
STEREO_BASELINE_M = 0.25


@dataclass
class Rig:
    position: np.ndarray  # about its vehicle, or for an external camera in the shared frame
    rotation: np.ndarray
    captures: dict[int, Capture]  # by image type
    gimbal: Gimbal | None = None
    fov_deg: float | None = None  # set by a call, for every type
    distortion: dict[str, float] = field(default_factory=dict)
    filters: dict[int, set[str]] = field(default_factory=dict)  # by image type, for detections
    radii_m: dict[int, float] = field(default_factory=dict)

    def camera(self, image_type: int) -> Camera:
        capture = self.captures.get(image_type, Capture())
        k1, k2, k3, p1, p2 = (self.distortion.get(name, 0.0) for name in DISTORTION_NAMES)
        fov_deg = self.fov_deg or capture.fov_deg
        return Camera(capture.width, capture.height, fov_deg, distortion=(k1, k2, p1, p2, k3))

    def placed_on(self, position: np.ndarray, body: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rotation, gimbal = body @ self.rotation, self.gimbal
        if gimbal and gimbal.stabilization:
            pairs = zip(to_angles(rotation), (gimbal.roll, gimbal.pitch, gimbal.yaw), strict=True)
            share = gimbal.stabilization
            rotation = from_angles(
                *(a if held is None else a + (math.radians(held) - a) * share for a, held in pairs)
            )
        return position + body @ self.position, rotation


def rig_from(own: CameraSettings, defaults: CameraSettings) -> Rig:
    captures = {each.image_type: each for each in defaults.capture_settings + own.capture_settings}
    return Rig(own.position, own.rotation, captures, own.gimbal or defaults.gimbal)


def standard_name(name: str, mode: Mode) -> str:
    """The five built-in cameras go by numbers and nicknames too."""
    fourth = "driver" if mode == "Car" else NUMBERED[3]
    numbered = {str(number): each for number, each in enumerate(NUMBERED)} | {"3": fourth}
    return (numbered | {"": NUMBERED[0], "fpv": fourth if mode == "Car" else NUMBERED[0]}).get(
        name, name
    )


def built_in_cameras(mode: Mode) -> dict[str, CameraSettings]:
    x, z = {"Multirotor": (0.25, 0.0), "Car": (0.6, -0.38), "ComputerVision": (0.0, 0.0)}[mode]
    fourth = CameraSettings(z=-0.6) if mode == "Car" else CameraSettings(z=0.05, pitch=-90)
    return {
        "front_center": CameraSettings(x=x, z=z),
        "front_right": CameraSettings(x=x, y=STEREO_BASELINE_M / 2, z=z),
        "front_left": CameraSettings(x=x, y=-STEREO_BASELINE_M / 2, z=z),
        standard_name("3", mode): fourth,
        "back_center": CameraSettings(x=-x, z=z, yaw=180),
    }


def rigs_of(vehicle: Vehicle, settings: Settings) -> dict[str, Rig]:
    own = {standard_name(name, settings.mode): camera for name, camera in vehicle.cameras.items()}
    cameras = built_in_cameras(settings.mode) | own
    return {
        name: rig_from(camera, settings.camera_defaults)
        for name, camera in cameras.items()
        if not camera.external
    }
