"""AirSim behind the backend interface. It is stepped in lockstep, by pausing."""

import math
import threading
import time
import weakref
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from envs import rotations
from envs.airsim.cameras import RemoteCamera, Segmenter
from envs.airsim.client import Client
from envs.airsim.geography import to_ned
from envs.airsim.structs import (
    CarControls,
    Collision,
    Environment,
    Gps,
    Imu,
    Kinematics,
    Pose,
    Quat,
    Vec3,
    YawMode,
)
from envs.airsim.transport import RefusedError
from envs.backend import Actor, Camera, Frame, Objects, Readings, Truth
from envs.scene_file import SceneFile

FREE_HEADING = 0  # the drivetrain that leaves yaw to us
COMMAND_SPARE_S = 0.5  # a move outlasts its step, so that the vehicle never falls back to hover
CAR_STEP_S = 0.05  # how often a car's pedals and wheel are corrected
STALE_M, STALE_TRIES = 1.0, 4  # an image from this far off is of an earlier moment


def _leave(client: Client) -> None:
    with suppress(OSError, ValueError):  # a server that is gone is not paused either
        client.call("simPause", False)
    client.transport.close()


class AirSimBackend:
    """Positions are about the PlayerStart, whatever each vehicle's own origin is.

    AirSim has no altimeter by default, so heights are taken from `ground_z`, which gives the
    ground's z below (n, 3) positions. Until it is set, the ground is level with the first vehicle.
    """

    def __init__(
        self, backend: Any, scene: SceneFile, vehicles: int = 1, class_names: Sequence[str] = ()
    ) -> None:
        """`class_names` gives the labels of the scene's classes. By default they count from 1."""
        self.client = Client(backend, scene.timeout_s)
        self.timeout_s = scene.timeout_s
        self._leave = weakref.finalize(self, _leave, self.client)  # also when Python exits
        self._lock = threading.Lock()
        try:
            self._take_over(scene, vehicles, class_names or ["", *scene.classes])
        except BaseException:
            self.close()
            raise

    def _take_over(self, scene: SceneFile, count: int, class_names: Sequence[str]) -> None:
        client = self.client
        present = client.call("listVehicles", gives=list[str])
        self.names = (scene.vehicles or present)[:count]
        if len(self.names) < count or not set(self.names) <= set(present):
            wanted = ", ".join(scene.vehicles) or f"{count} of them"
            raise ValueError(f"AirSim's vehicles are {', '.join(present)}, and this needs {wanted}")
        self.mode = client.mode(self.names[0])
        if self.mode == "ComputerVision":
            raise ValueError("AirSim is in ComputerVision mode, where nothing flies or drives")
        client.call("simPause", False)
        client.call("reset")
        client.call("simPause", True)
        self.origins = np.array([client.origin(name) for name in self.names])
        classes: Mapping[int, list[str]] = {
            label: scene.classes[name]
            for label, name in enumerate(class_names)
            if name in scene.classes
        }
        self._segmenter = segmenter = Segmenter(client, classes)
        self._cameras = [
            RemoteCamera(client, name, scene.camera, origin, segmenter)
            for name, origin in zip(self.names, self.origins, strict=True)
        ]
        self._datums = [
            client.call("simGetGroundTruthEnvironment", name, gives=Environment)
            for name in self.names
        ]
        self._commands, self._trims = np.zeros((count, 4)), np.zeros((count, 2))
        self._collided = np.zeros(count, bool)
        self._last_hit = [0] * count
        level = self.origins[0, 2]
        self.ground_z: Callable[[np.ndarray], np.ndarray] = lambda at: np.full(len(at), level)
        self._states = [self._state(name) for name in self.names]

    def _state(self, name: str) -> Kinematics:
        return self.client.call("simGetGroundTruthKinematics", name, gives=Kinematics)

    def _has_new_collision(self, vehicle: int) -> bool:
        """Any client's read clears the flag, but the time of the last hit stays."""
        hit = self.client.call("simGetCollisionInfo", self.names[vehicle], gives=Collision)
        before = self._last_hit[vehicle]
        self._last_hit[vehicle] = hit.time_stamp
        return hit.has_collided or hit.time_stamp > before

    def reset(self, vehicle: int, position: np.ndarray, yaw: float, seed: int) -> None:
        client, name = self.client, self.names[vehicle]
        client.call("enableApiControl", True, name)  # every reset of AirSim takes it away
        if self.mode == "Multirotor":
            client.call("armDisarm", True, name)
        pose = Pose(
            Vec3.of(position - self.origins[vehicle]), Quat.of(rotations.quaternion(0, 0, yaw))
        )
        client.call("simSetVehiclePose", pose, True, name)
        client.call("simSetKinematics", Kinematics(pose.position, pose.orientation), True, name)
        self._has_new_collision(vehicle)
        self._collided[vehicle], self._commands[vehicle], self._trims[vehicle] = False, 0, 0
        self._states[vehicle] = self._state(name)

    def command(self, commands: np.ndarray) -> None:
        self._commands[:] = commands

    def _fly(self, vehicle: int, seconds: float) -> None:
        # AirSim would fix the heading as the move starts. The one halfway through is nearer.
        yaw_rate = float(self._commands[vehicle, 3])
        yaw = (
            float(rotations.yaw_of(self._states[vehicle].orientation.array()))
            + yaw_rate * seconds / 2
        )
        velocity = (rotations.from_angles(0, 0, yaw) @ self._commands[vehicle, :3]).tolist()
        turn = YawMode(True, math.degrees(yaw_rate))
        name = self.names[vehicle]
        self.client.start(
            "moveByVelocity", *velocity, seconds + COMMAND_SPARE_S, FREE_HEADING, turn, name
        )

    def _drive(self, vehicle: int, seconds: float) -> None:
        """Feedback on speed and on curvature, because the car's own figures are unknown."""
        (wanted, _, _, yaw_rate), state = self._commands[vehicle], self._states[vehicle]
        controls = CarControls(brake=1.0)
        if wanted:
            speed = state.linear_velocity.array() @ state.orientation.matrix()[:, 0]
            slow = abs(wanted) - speed * np.sign(wanted)
            straight = (yaw_rate - state.angular_velocity.z_val) / wanted
            trims = self._trims[vehicle]
            trims[:] = np.clip(
                trims + np.array([np.clip(slow, -0.5, 0.5), 5 * straight]) * seconds, -1, 1
            )
            push, steering = np.clip(np.add(trims, [0.8 * slow, yaw_rate / wanted]), -1, 1).tolist()
            gear = -int(wanted < 0)
            controls = CarControls(
                math.copysign(max(push, 0), wanted), steering, max(-push, 0), False, gear < 0, gear
            )
        self.client.call("setCarControls", controls, self.names[vehicle])

    def _run(self, method: str, amount: float) -> None:
        self.client.call(method, amount)
        deadline = time.monotonic() + self.timeout_s
        while not self.client.call("simIsPaused"):  # with cars, the call above returns at once
            if time.monotonic() > deadline:
                raise TimeoutError(f"AirSim did not pause again within {self.timeout_s:g} s")
            time.sleep(0.001)
        self._states = [self._state(name) for name in self.names]

    def advance(self, seconds: float) -> None:
        pieces = math.ceil(seconds / CAR_STEP_S - 1e-9) if self.mode == "Car" else 1
        for _ in range(pieces):
            for vehicle in range(len(self.names)):
                (self._drive if self.mode == "Car" else self._fly)(vehicle, seconds / pieces)
            self._run("simContinueForTime", seconds / pieces)
        self._collided |= [self._has_new_collision(vehicle) for vehicle in range(len(self.names))]

    def move(self, actors: Sequence[Actor], poses: np.ndarray) -> None:
        for actor, pose in zip(actors, poses, strict=True):
            if not self.client.call(
                "simSetObjectPose", actor.name, Pose.of(pose[:, 3], pose[:, :3]), True
            ):
                raise ValueError(f"AirSim has no movable object {actor.name!r}, as the scene says")

    def capture(
        self, vehicle: int, camera: Camera, truth: bool = False, boxes_of: Sequence[int] = ()
    ) -> Frame:
        with self._lock:  # tasks capture from several threads
            for _ in range(STALE_TRIES):
                state = self._states[vehicle]
                body = state.orientation.matrix()
                mount = body.T @ camera.rotation_on(body) if camera.gimbal else camera.mount
                frame = self._cameras[vehicle].capture(camera, mount, truth, boxes_of)
                expected = state.position.array() + self.origins[vehicle] + body @ camera.position
                if np.abs(frame.position - expected).max() < STALE_M:
                    return frame
                # A paused Unreal shows a teleport only once it has drawn another frame.
                self._run("simContinueForFrames", 1)
        raise ValueError(
            f"AirSim's camera stays at {frame.position.round(1)}, not {expected.round(1)}"
        )

    def locate(self, labels: Sequence[int]) -> Objects:
        names, segmenter = self._segmenter.meshes(labels), self._segmenter
        poses = [self.client.call("simGetObjectPose", name, gives=Pose) for name in names]
        return Objects(
            names,
            np.array([segmenter.number_of(name) for name in names], int),
            np.array([segmenter.label_of(name) for name in names], int),
            np.array([pose.position.array() for pose in poses]).reshape(-1, 3),
        )

    def _read(self, vehicle: int) -> list[np.ndarray]:
        name, datum = self.names[vehicle], self._datums[vehicle]
        try:
            imu = self.client.call("getImuData", "", name, gives=Imu)
            gnss = self.client.call("getGpsData", "", name, gives=Gps).gnss
        except RefusedError as error:
            raise ValueError(
                f"{name} needs an IMU and a GPS, as `skyloop airsim settings` gives it: {error}"
            ) from error
        fix = (
            to_ned(datum.geo_point, gnss.geo_point) + datum.position.array() + self.origins[vehicle]
        )
        attitude = np.array(rotations.to_angles(imu.orientation.matrix()))
        return [
            imu.angular_velocity.array(),
            imu.linear_acceleration.array(),
            attitude,
            fix,
            gnss.velocity.array(),
        ]

    def sense(self) -> Readings:
        gyroscope, accelerometer, attitude, fix, velocity = np.stack(
            [self._read(v) for v in range(len(self.names))], axis=1
        )
        position = self.truth().position
        return Readings(
            gyroscope,
            accelerometer,
            attitude,
            fix,
            velocity,
            self.ground_z(position) - position[:, 2],
        )

    def truth(self) -> Truth:
        def each(name: str) -> np.ndarray:
            return np.array([getattr(state, name).array() for state in self._states])

        motion = each("orientation"), each("linear_velocity"), each("angular_velocity")
        return Truth(each("position") + self.origins, *motion, self._collided.copy())

    def close(self) -> None:
        """Leave the simulator running."""
        self._leave()
