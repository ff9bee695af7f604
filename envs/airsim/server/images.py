"""Methods for cameras and images."""

import math
from typing import Annotated, Any

import cv2
import numpy as np
from msgspec import UNSET, Meta

from envs.airsim import wire
from envs.airsim.server.pictures import as_floats, as_png, as_rgb, picture
from envs.airsim.server.registry import method
from envs.airsim.server.rigs import DISTORTION_NAMES
from envs.airsim.server.simulation import Simulation
from envs.airsim.server.studio import image_type, placement
from envs.airsim.server.vehicle import Vehicle
from envs.airsim.settings import FieldOfView
from envs.airsim.structs import (
    CameraInfo,
    ImageRequest,
    ImageResponse,
    Name,
    Pose,
    Projection,
)
from envs.backend import Camera, Coefficient, Frame
from envs.sim.camera import pinhole_for
from envs.sim.render.view import NEAR_M

MAX_REQUESTS, MAX_PIXELS = 64, 40_000_000  # in one call: four 4K images fit


def _own_pose(position: np.ndarray, rotation: np.ndarray, carrier: Vehicle | None) -> Pose:
    return Pose.of(position - (carrier.origin if carrier else 0), rotation)


def _content(sim: Simulation, image: np.ndarray, request: ImageRequest) -> tuple[bytes, Any]:
    if request.pixels_as_float:
        return b"", wire.float_array(as_floats(image))
    if request.compress:
        return as_png(image), []
    rgb = as_rgb(image)
    return (rgb if sim.dialect.is_cosys else cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)).tobytes(), []


@method("simGetImages")
def get_images(
    sim: Simulation,
    requests: Annotated[list[ImageRequest], Meta(max_length=MAX_REQUESTS)],
    vehicle: Vehicle,
    external: bool,
) -> list[ImageResponse]:
    rigs = [sim.studio.rig(request.camera_name, vehicle, external) for request in requests]
    cameras = [
        rig.camera(image_type(request.image_type))
        for request, (rig, _) in zip(requests, rigs, strict=True)
    ]
    if sum(math.prod(pinhole_for(camera).size) for camera in cameras) > MAX_PIXELS:
        raise ValueError(
            f"one call returns at most {MAX_PIXELS:,} pixels; ask for fewer images at once"
        )
    frames: dict[tuple[int, Camera], Frame] = {}
    responses = []
    for request, (rig, carrier), camera in zip(requests, rigs, cameras, strict=True):
        if (id(rig), camera) not in frames:
            frames[id(rig), camera] = sim.studio.frame(rig, carrier, camera)
        frame = frames[id(rig), camera]
        image = picture(image_type(request.image_type), camera, frame, sim.objects)
        pose = _own_pose(frame.position, frame.rotation, carrier)
        responses.append(
            ImageResponse(
                *_content(sim, image, request),
                camera_position=pose.position,
                camera_name=request.camera_name,
                camera_orientation=pose.orientation,
                time_stamp=sim.clock.now_ns,
                message="",
                pixels_as_float=request.pixels_as_float,
                compress=request.compress,
                width=camera.width,
                height=camera.height,
                image_type=request.image_type,
                annotation_name="" if sim.dialect.is_cosys else UNSET,
            )
        )
    return responses


@method("simGetImage")
def get_image(sim: Simulation, name: Name, kind: int, vehicle: Vehicle, external: bool) -> bytes:
    return get_images(sim, [ImageRequest(name, kind, compress=True)], vehicle, external)[
        0
    ].image_data_uint8


@method("simGetCameraInfo")
def camera_info(sim: Simulation, name: Name, vehicle: Vehicle, external: bool) -> CameraInfo:
    rig, carrier = sim.studio.rig(name, vehicle, external)
    camera = rig.camera(0)
    zoom = 1 / math.tan(math.radians(camera.fov_deg) / 2)
    aspect = camera.width / camera.height
    matrix = [[0, zoom, 0, 0], [0, 0, -zoom * aspect, 0], [0, 0, 0, NEAR_M * 100], [-1, 0, 0, 0]]
    pose = _own_pose(*placement(rig, carrier), carrier)
    return CameraInfo(pose, camera.fov_deg, Projection(np.array(matrix, float).tolist()))


@method("simSetCameraPose")
def set_camera_pose(
    sim: Simulation, name: Name, pose: Pose, vehicle: Vehicle, external: bool
) -> None:
    rig, _ = sim.studio.rig(name, vehicle, external)
    rig.position = pose.position.array()
    rig.rotation = pose.orientation.matrix()


@method("simSetCameraFov")
def set_camera_fov(
    sim: Simulation, name: Name, fov_deg: FieldOfView, vehicle: Vehicle, external: bool
) -> None:
    sim.studio.rig(name, vehicle, external)[0].fov_deg = fov_deg


@method("simGetDistortionParams")
def get_distortion(sim: Simulation, name: Name, vehicle: Vehicle, external: bool) -> list[float]:
    return [
        sim.studio.rig(name, vehicle, external)[0].distortion.get(key, 0.0)
        for key in DISTORTION_NAMES
    ]


@method("simSetDistortionParam")
def set_distortion(
    sim: Simulation, name: Name, key: Name, value: Coefficient, vehicle: Vehicle, external: bool
) -> None:
    if key not in DISTORTION_NAMES:
        raise ValueError(f"{key!r} is none of {', '.join(DISTORTION_NAMES)}")
    sim.studio.rig(name, vehicle, external)[0].distortion[key] = value
