"""The one interface to a simulator. Every array has a row for each vehicle."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Protocol

import numpy as np
from msgspec import Meta, Struct

from envs.rotations import from_angles, to_angles

Share = Annotated[float, Meta(ge=0, le=1)]
Pixels = Annotated[int, Meta(ge=8, le=4096)]
Metres = Annotated[float, Meta(ge=-1e4, le=1e4)]
Coefficient = Annotated[float, Meta(ge=-100, le=100)]
# k1 k2 p1 p2 k3
Distortion = tuple[Coefficient, Coefficient, Coefficient, Coefficient, Coefficient]
Course = tuple[Metres, Metres, Metres, Metres, Metres, Annotated[float, Meta(gt=0)]]


class Camera(Struct, frozen=True, forbid_unknown_fields=True):
    """A camera, its mount and its faults."""

    width: Pixels = 320
    height: Pixels = 180
    fov_deg: Annotated[float, Meta(ge=1, le=170)] = 90.0  # horizontal
    position: tuple[Metres, Metres, Metres] = (0.0, 0.0, 0.0)  # forward, right, down of the body, m
    roll_deg: Annotated[float, Meta(ge=-180, le=180)] = 0.0
    pitch_deg: Annotated[float, Meta(ge=-90, le=90)] = 0.0  # up is positive
    yaw_deg: Annotated[float, Meta(ge=-180, le=180)] = 0.0
    gimbal: bool = False  # follow the body's heading, but not its roll and pitch
    distortion: Distortion = (0.0, 0.0, 0.0, 0.0, 0.0)
    exposure_ev: Annotated[float, Meta(ge=-8, le=8)] = 0.0  # added to the automatic exposure
    noise: Share = 0.01  # standard deviation, as a share of white
    shutter_s: Share = 0.004  # a turning camera smears over this long
    drop_rate: Share = 0.0  # a dropped frame repeats the one before
    stretch: Annotated[float, Meta(ge=0.25, le=4)] = 1.0  # upwards, as when a frame is resized

    @property
    def mount(self) -> np.ndarray:
        """From the camera's forward, right and down to the body's."""
        return from_angles(*map(math.radians, (self.roll_deg, self.pitch_deg, self.yaw_deg)))

    def rotation_on(self, body: np.ndarray) -> np.ndarray:
        """Where it looks, on a body with the given rotation."""
        return (from_angles(0, 0, to_angles(body)[2]) if self.gimbal else body) @ self.mount

    @property
    def matrix(self) -> np.ndarray:
        focal = self.width / 2 / np.tan(np.radians(self.fov_deg) / 2)
        return np.array(
            [
                [focal, 0, (self.width - 1) / 2],
                [0, focal * self.stretch, (self.height - 1) / 2],
                [0, 0, 1],
            ]
        )


class Actor(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """An object of the scene that a task may move. Its origin is the middle of its base."""

    name: str
    kind: str  # its class
    size: tuple[Metres, Metres, Metres]  # length, width and height
    # For one that moves by itself: its start, its speeds north and east, and how far from the
    # origin it goes before it comes back in on the other side.
    course: Course | None = None


@dataclass(frozen=True)
class Boxes:
    instance: np.ndarray  # (n,), as in the instance mask
    label: np.ndarray  # (n,)
    xyxy: np.ndarray  # (n, 4), pixel edges round all of it that is in the frame, hidden or not
    visible: np.ndarray  # (n,), visible pixels over those it would cover with nothing in front


@dataclass(frozen=True)
class Objects:
    names: list[str]
    instance: np.ndarray  # (n,), as in `Boxes`
    label: np.ndarray  # (n,)
    position: np.ndarray  # (n, 3), NED, m


@dataclass(frozen=True)
class Frame:
    """One instant from one camera. All but `image` is ground truth."""

    image: np.ndarray  # (h, w, 3), RGB uint8
    position: np.ndarray  # (3,), NED, m
    rotation: np.ndarray  # (3, 3), the camera's forward, right and down to NED
    depth: np.ndarray | None = None  # (h, w), along the optical axis, m; inf for the sky
    classes: np.ndarray | None = None  # (h, w), uint8
    instances: np.ndarray | None = None  # (h, w), int32; 0 for the sky
    boxes: Boxes | None = None


@dataclass(frozen=True)
class Readings:
    """What the sensors say, noise included."""

    gyroscope: np.ndarray  # (n, 3), body frame, rad/s
    accelerometer: np.ndarray  # (n, 3), specific force, body frame, m/s²
    attitude: np.ndarray  # (n, 3), roll, pitch and yaw, rad
    gps_position: np.ndarray  # (n, 3), NED, m
    gps_velocity: np.ndarray  # (n, 3), NED, m/s
    altimeter: np.ndarray  # (n,), height above the ground, m


@dataclass(frozen=True)
class Truth:
    """For oracles and metrics alone."""

    position: np.ndarray  # (n, 3), NED, m
    orientation: np.ndarray  # (n, 4), quaternion x y z w, body to NED
    velocity: np.ndarray  # (n, 3), NED, m/s
    angular_velocity: np.ndarray  # (n, 3), body frame, rad/s
    collided: np.ndarray  # (n,), whether it has hit anything since its reset


class Backend(Protocol):
    """Time stands still except inside `advance`."""

    def reset(self, vehicle: int, position: np.ndarray, yaw: float, seed: int) -> None:
        """Put a vehicle at rest. `seed` fixes its gusts and its sensors' noise."""

    def command(self, commands: np.ndarray) -> None:
        """(n, 4): forward, right and down speed about the heading in m/s, and yaw rate in rad/s.

        A car takes the first and the last.
        """

    def advance(self, seconds: float) -> None: ...

    def move(self, actors: Sequence[Actor], poses: np.ndarray) -> None:
        """Put actors at (n, 3, 4) poses: a rotation, then a position."""

    def capture(
        self, vehicle: int, camera: Camera, truth: bool = False, boxes_of: Sequence[int] = ()
    ) -> Frame:
        """`truth` adds depth and masks. `boxes_of` adds the boxes of those classes."""

    def locate(self, labels: Sequence[int]) -> Objects:
        """Every object of those classes, as it is now. It is ground truth."""

    def sense(self) -> Readings: ...

    def truth(self) -> Truth: ...

    def close(self) -> None: ...
