"""The parameters of the patrol task."""

import math
from typing import Annotated, Any

import numpy as np
from msgspec import Meta
from msgspec.structs import replace

from envs.backend import Camera, Pixels, Share
from envs.rotations import from_angles, to_angles
from envs.settings import TaskSettings
from envs.worlds.district.conditions import Conditions

POSE_NOISE_M, POSE_NOISE_RAD = 0.5, math.radians(0.5)


class DownCamera(Camera, frozen=True):
    """On a gimbal, with the top of its picture ahead."""

    width: Pixels = 512
    height: Pixels = 304
    fov_deg: Annotated[float, Meta(ge=1, le=120)] = 60.0
    pitch_deg: Annotated[float, Meta(ge=-90, le=-45)] = -90.0
    gimbal: bool = True


class PatrolSettings(TaskSettings, frozen=True):
    control_hz: Annotated[float, Meta(ge=1, le=200)] = 2.0
    drones: Annotated[int, Meta(ge=1, le=16)] = 3
    speed: Annotated[float, Meta(ge=0.5, le=8)] = 4.0  # of the sweep, m/s
    height_m: Annotated[float, Meta(ge=20, le=120)] = 30.0
    spacing_m: Annotated[float, Meta(ge=2, le=40)] = 15.0  # between neighbours, line abreast
    tilt_deg: Annotated[float, Meta(ge=0, le=60)] = 10.0  # of the outermost cameras, inwards
    pose_noise: Annotated[float, Meta(ge=0, le=10)] = 1.0  # times 0.5 m, and 0.5° about each axis
    link_loss: Share = 0.0  # of the messages to the middle drone
    link_delay: Annotated[float, Meta(ge=0, le=10)] = 0.0  # s
    dropout_s: Annotated[float, Meta(ge=0)] | None = None  # when the first drone falls silent
    camera: DownCamera = DownCamera()
    district: dict[str, Any] = {}

    WORLD, CONDITIONS, IN_ANY_SCENE = "district", Conditions, ("length_m",)

    @property
    def middle(self) -> int:
        """The drone that the others report to."""
        return self.drones // 2

    @property
    def link_hops(self) -> int:
        """The link's delay, in whole steps."""
        return math.ceil(self.link_delay * self.control_hz - 1e-9)

    @property
    def offsets_m(self) -> np.ndarray:
        """Of each drone's lane, to the right of the team's."""
        return (np.arange(self.drones) - (self.drones - 1) / 2) * self.spacing_m

    @property
    def swath_m(self) -> float:
        footprint_m = 2 * self.height_m * math.tan(math.radians(self.camera.fov_deg) / 2)
        return (self.drones - 1) * self.spacing_m + footprint_m

    @property
    def reach_m(self) -> float:
        """To each side of the team's line: as far as the outermost cameras see."""
        edge = math.radians(self.camera.fov_deg / 2 - self.tilt_deg * (self.drones > 1))
        return max(
            self.offsets_m[-1] + self.height_m * math.tan(edge),
            self.swath_m / 2 - self.offsets_m[-1],
        )

    def noisy_pose(self, pose: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A camera's 3×4 pose, as its drone believes it to be."""
        turn, shift = rng.normal(0, self.pose_noise, (2, 3)) * [[POSE_NOISE_RAD], [POSE_NOISE_M]]
        return np.column_stack([from_angles(*turn) @ pose[:, :3], pose[:, 3] + shift])

    def camera_of(self, drone: int) -> Camera:
        return self.tilted(self.tilt_deg * self.offsets_m[drone] / max(self.offsets_m[-1], 1e-9))

    def tilted(self, left_deg: float) -> Camera:
        """Tilted sideways, about the direction of flight."""
        tilt = math.radians(left_deg)
        roll, pitch, yaw = np.degrees(
            to_angles(from_angles(tilt, 0, 0) @ self.camera.mount)
        ).tolist()
        return replace(self.camera, roll_deg=roll, pitch_deg=pitch, yaw_deg=yaw)

    def conditions(self, seed: int) -> Conditions:
        drawn: Conditions = super().conditions(seed)
        return replace(drawn, breadth_m=max(drawn.breadth_m, self.swath_m))
