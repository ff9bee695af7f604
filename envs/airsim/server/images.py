"""Methods for cameras, images and detections."""

import math
from fnmatch import fnmatchcase
from itertools import product
from typing import Annotated, Any

import cv2
import numpy as np
from msgspec import UNSET, Meta

from envs.airsim import wire
from envs.airsim.geography import to_geo
from envs.airsim.server.pictures import as_floats, as_png, as_rgb, picture
from envs.airsim.server.registry import method
from envs.airsim.server.rigs import DISTORTION_NAMES
from envs.airsim.server.scenery import split_pose
from envs.airsim.server.simulation import Simulation, image_type
from envs.airsim.server.vehicle import Vehicle
from envs.airsim.settings import FieldOfView
from envs.airsim.structs import (
    Box2D,
    Box3D,
    CameraInfo,
    Detection,
    ImageRequest,
    ImageResponse,
    Name,
    Pose,
    Projection,
    Vec2,
    Vec3,
)
from envs.backend import Camera, Coefficient, Frame
from envs.sim.camera import lens_of, pixel_boxes
from envs.sim.render.view import NEAR_M

MAX_REQUESTS, MAX_PIXELS = 64, 40_000_000  # in one call: four 4K images fit
MAX_FILTERS = 256
DETECTION_RADIUS_M = 200.0
CORNERS = np.array(list(product((-1, 1), repeat=3)))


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
    rigs = [sim.rig(request.camera_name, vehicle, external) for request in requests]
    cameras = [
        rig.camera(image_type(request.image_type))
        for request, (rig, _) in zip(requests, rigs, strict=True)
    ]
    if sum(math.prod(lens_of(camera).size) for camera in cameras) > MAX_PIXELS:
        raise ValueError(
            f"one call returns at most {MAX_PIXELS:,} pixels; ask for fewer images at once"
        )
    frames: dict[tuple[int, Camera], Frame] = {}
    responses = []
    for request, (rig, carrier), camera in zip(requests, rigs, cameras, strict=True):
        if (id(rig), camera) not in frames:
            frames[id(rig), camera] = sim.frame(rig, carrier, camera)
        frame = frames[id(rig), camera]
        image, pose = (
            picture(image_type(request.image_type), camera, frame, sim.objects),
            _own_pose(frame.position, frame.rotation, carrier),
        )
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
    rig, carrier = sim.rig(name, vehicle, external)
    camera = rig.camera(0)
    zoom, aspect = 1 / math.tan(math.radians(camera.fov_deg) / 2), camera.width / camera.height
    matrix = [[0, zoom, 0, 0], [0, 0, -zoom * aspect, 0], [0, 0, 0, NEAR_M * 100], [-1, 0, 0, 0]]
    pose = _own_pose(*sim.placement(rig, carrier), carrier)
    return CameraInfo(pose, camera.fov_deg, Projection(np.array(matrix, float).tolist()))


@method("simSetCameraPose")
def set_camera_pose(
    sim: Simulation, name: Name, pose: Pose, vehicle: Vehicle, external: bool
) -> None:
    rig, _ = sim.rig(name, vehicle, external)
    rig.position, rig.rotation = pose.position.array(), pose.orientation.matrix()


@method("simSetCameraFov")
def set_camera_fov(
    sim: Simulation, name: Name, fov_deg: FieldOfView, vehicle: Vehicle, external: bool
) -> None:
    sim.rig(name, vehicle, external)[0].fov_deg = fov_deg


@method("simGetDistortionParams")
def get_distortion(sim: Simulation, name: Name, vehicle: Vehicle, external: bool) -> list[float]:
    return [
        sim.rig(name, vehicle, external)[0].distortion.get(key, 0.0) for key in DISTORTION_NAMES
    ]


@method("simSetDistortionParam")
def set_distortion(
    sim: Simulation, name: Name, key: Name, value: Coefficient, vehicle: Vehicle, external: bool
) -> None:
    if key not in DISTORTION_NAMES:
        raise ValueError(f"{key!r} is none of {', '.join(DISTORTION_NAMES)}")
    sim.rig(name, vehicle, external)[0].distortion[key] = value


@method("simAddDetectionFilterMeshName")
def add_filter(
    sim: Simulation, name: Name, kind: int, wildcard: Name, vehicle: Vehicle, external: bool
) -> None:
    filters = sim.rig(name, vehicle, external)[0].filters.setdefault(image_type(kind), set())
    if len(filters) >= MAX_FILTERS:
        raise ValueError(f"a camera has at most {MAX_FILTERS} detection filters")
    filters.add(wildcard.lower().replace("[", "[[]"))


@method("simSetDetectionFilterRadius")
def set_filter_radius(
    sim: Simulation,
    name: Name,
    kind: int,
    radius_cm: Annotated[float, Meta(ge=0)],
    vehicle: Vehicle,
    external: bool,
) -> None:
    sim.rig(name, vehicle, external)[0].radii_m[image_type(kind)] = radius_cm / 100


@method("simClearDetectionMeshNames")
def clear_filters(sim: Simulation, name: Name, kind: int, vehicle: Vehicle, external: bool) -> None:
    sim.rig(name, vehicle, external)[0].filters.pop(image_type(kind), None)


@method("simGetDetections")
def detections(
    sim: Simulation, name: Name, kind: int, vehicle: Vehicle, external: bool
) -> list[Detection]:
    """Boxes come from the instance mask, so they hold still, and hidden objects have none."""
    rig, carrier = sim.rig(name, vehicle, external)
    frame, names = sim.frame(rig, carrier, rig.camera(image_type(kind))), sim.objects.names
    assert frame.instances is not None
    geometry, filters = sim.backend.seen_by(None), rig.filters.get(kind, ())
    poses = geometry.instances.pose
    numbers = [
        number
        for number in np.unique(frame.instances).tolist()
        if number
        and not sim.objects.is_ground(number)
        and any(fnmatchcase(names[number].lower(), wildcard) for wildcard in filters)
        and np.linalg.norm(poses[number - 1, :, 3] - frame.position)
        <= rig.radii_m.get(kind, DETECTION_RADIUS_M)
    ]
    found = []
    for number, edges in zip(
        numbers,
        pixel_boxes(frame.instances, np.array(numbers, int)).astype(float).tolist(),
        strict=True,
    ):
        pose, (centre, half) = (
            poses[number - 1],
            geometry.models.box[geometry.instances.model[number - 1]],
        )
        corners = (
            (centre + CORNERS * half) @ pose[:, :3].T + pose[:, 3] - frame.position
        ) @ frame.rotation
        position, rotation, _ = split_pose(pose)
        relative = Pose.of(
            (position - frame.position) @ frame.rotation, frame.rotation.T @ rotation
        )
        solid = Box3D(Vec3.of(corners.min(axis=0)), Vec3.of(corners.max(axis=0)))
        flat = Box2D(Vec2(*edges[:2]), Vec2(*edges[2:]))
        found.append(Detection(names[number], to_geo(sim.place, position), flat, solid, relative))
    return found
