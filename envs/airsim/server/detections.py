"""Methods for detections."""

from fnmatch import fnmatchcase
from itertools import product
from typing import Annotated

import numpy as np
from msgspec import Meta

from envs.airsim.geography import to_geo
from envs.airsim.server.registry import method
from envs.airsim.server.scenery import split_pose
from envs.airsim.server.simulation import Simulation
from envs.airsim.server.studio import image_type
from envs.airsim.server.vehicle import Vehicle
from envs.airsim.structs import (
    Box2D,
    Box3D,
    Detection,
    Name,
    Pose,
    Vec2,
    Vec3,
)
from envs.backend import Frame
from envs.sim.camera import pixel_boxes
from envs.sim.render.scene import Geometry

MAX_FILTERS = 256
DETECTION_RADIUS_M = 200.0
CORNERS = np.array(list(product((-1, 1), repeat=3)))


@method("simAddDetectionFilterMeshName")
def add_filter(
    sim: Simulation, name: Name, kind: int, wildcard: Name, vehicle: Vehicle, external: bool
) -> None:
    filters = sim.studio.rig(name, vehicle, external)[0].filters.setdefault(image_type(kind), set())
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
    sim.studio.rig(name, vehicle, external)[0].radii_m[image_type(kind)] = radius_cm / 100


@method("simClearDetectionMeshNames")
def clear_filters(sim: Simulation, name: Name, kind: int, vehicle: Vehicle, external: bool) -> None:
    sim.studio.rig(name, vehicle, external)[0].filters.pop(image_type(kind), None)


def _describe(
    sim: Simulation, geometry: Geometry, frame: Frame, number: int, edges: list[float]
) -> Detection:
    """The 3D box and the pose are about the camera."""
    pose = geometry.instances.pose[number - 1]
    centre, half = geometry.models.box[geometry.instances.model[number - 1]]
    corners = (centre + CORNERS * half) @ pose[:, :3].T + pose[:, 3]
    corners = (corners - frame.position) @ frame.rotation
    position, rotation, _ = split_pose(pose)
    return Detection(
        name=sim.objects.names[number],
        geo_point=to_geo(sim.place, position),
        box2D=Box2D(Vec2(*edges[:2]), Vec2(*edges[2:])),
        box3D=Box3D(Vec3.of(corners.min(axis=0)), Vec3.of(corners.max(axis=0))),
        relative_pose=Pose.of(
            (position - frame.position) @ frame.rotation, frame.rotation.T @ rotation
        ),
    )


@method("simGetDetections")
def detections(
    sim: Simulation, name: Name, kind: int, vehicle: Vehicle, external: bool
) -> list[Detection]:
    """Boxes come from the instance mask, so they hold still, and hidden objects have none."""
    rig, carrier = sim.studio.rig(name, vehicle, external)
    frame = sim.studio.frame(rig, carrier, rig.camera(image_type(kind)))
    geometry = sim.backend.seen_by(None)

    def is_wanted(number: int) -> bool:
        if number == 0 or sim.objects.is_ground(number):
            return False
        mesh = sim.objects.names[number].lower()
        distance = np.linalg.norm(geometry.instances.pose[number - 1, :, 3] - frame.position)
        is_near = bool(distance <= rig.radii_m.get(kind, DETECTION_RADIUS_M))
        return is_near and any(fnmatchcase(mesh, each) for each in rig.filters.get(kind, ()))

    assert frame.instances is not None
    numbers = list(filter(is_wanted, np.unique(frame.instances).tolist()))
    boxes = pixel_boxes(frame.instances, np.array(numbers, int)).astype(float).tolist()
    return [_describe(sim, geometry, frame, *each) for each in zip(numbers, boxes, strict=True)]
