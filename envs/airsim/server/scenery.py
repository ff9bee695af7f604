"""Methods for the scene's objects, and for segmentation. Poses are in the shared frame."""

from typing import Annotated

import numpy as np
from msgspec import Meta

from envs.airsim.colours import colour_table
from envs.airsim.server import control
from envs.airsim.server.registry import method
from envs.airsim.server.simulation import Simulation
from envs.airsim.structs import NOWHERE, UNKNOWN_POSE, Name, Pose, Vec3

MIN_SCALE, MAX_SCALE = 1e-3, 1e3


def split_pose(pose: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A 3×4 pose's position, nearest rotation, and scale along each of its own axes."""
    left, _, right = np.linalg.svd(pose[:, :3].astype(float))
    return pose[:, 3].astype(float), left @ right, np.linalg.norm(pose[:, :3], axis=0)


def _joined(position: np.ndarray, rotation: np.ndarray, scale: np.ndarray) -> np.ndarray:
    if not MIN_SCALE <= scale.min() <= scale.max() <= MAX_SCALE:
        raise ValueError(f"a scale must be from {MIN_SCALE:g} to {MAX_SCALE:g}")
    return np.column_stack([rotation * scale, position])


def _placement(sim: Simulation, name: str) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
    if name in sim.vehicles:
        return sim.vehicles[name].position, sim.vehicles[name].rotation, np.ones(3)
    if (number := sim.objects.numbers.get(name)) is None:
        return None
    is_ground = sim.objects.is_ground(number)
    return split_pose(
        np.eye(3, 4) if is_ground else sim.backend.stage.geometry.instances.pose[number - 1]
    )


def _movable(sim: Simulation, name: str) -> int | None:
    number = sim.objects.numbers.get(name)
    if number and (sim.objects.is_ground(number) or name in sim.vehicles):
        raise ValueError(f"{name} is the ground or a vehicle, and cannot be changed in that way")
    return number


@method("simListSceneObjects")
def list_objects(sim: Simulation, pattern: Name) -> list[str]:
    return [sim.objects.names[number] for number in sim.objects.matching(pattern)]


@method("simListAssets")
def list_assets(sim: Simulation) -> list[str]:
    return list(sim.objects.assets)


@method("simGetObjectPose")
def get_pose(sim: Simulation, name: Name) -> Pose:
    return Pose.of(*placement[:2]) if (placement := _placement(sim, name)) else UNKNOWN_POSE


@method("simGetObjectScale")
def get_scale(sim: Simulation, name: Name) -> Vec3:
    return Vec3.of(placement[2]) if (placement := _placement(sim, name)) else NOWHERE


@method("simSetObjectPose")
def set_pose(sim: Simulation, name: Name, pose: Pose, teleport: bool) -> bool:
    if vehicle := sim.vehicles.get(name):
        control.set_pose(
            sim,
            Pose(Vec3.of(pose.position.array() - vehicle.origin), pose.orientation),
            teleport,
            vehicle,
        )
        return True
    if (number := _movable(sim, name)) and (placement := _placement(sim, name)):
        # An actor that has never been moved waits at no size.
        scale = placement[2].clip(MIN_SCALE, MAX_SCALE) if placement[2].any() else np.ones(3)
        placed = _joined(pose.position.array(), pose.orientation.matrix(), scale)
        sim.backend.stage.move(np.array([number]), placed[None])
    return bool(number)


@method("simSetObjectScale")
def set_scale(sim: Simulation, name: Name, scale: Vec3) -> bool:
    if (number := _movable(sim, name)) and (placement := _placement(sim, name)):
        sim.backend.stage.move(
            np.array([number]), _joined(placement[0], placement[1], scale.array())[None]
        )
    return bool(number)


@method("simSpawnObject")
def spawn(
    sim: Simulation,
    name: Name,
    asset: Name,
    pose: Pose,
    scale: Vec3,
    has_physics: bool,
    is_blueprint: bool,
) -> str:
    if has_physics or is_blueprint:
        raise ValueError("spawned objects have no physics here, and there are no blueprints")
    if asset not in sim.objects.assets:
        raise ValueError(f"there is no asset {asset!r}; there are: {', '.join(sim.objects.assets)}")
    placed = _joined(pose.position.array(), pose.orientation.matrix(), scale.array())
    return sim.objects.spawn(name or asset, sim.objects.assets[asset], placed)


@method("simDestroyObject")
def destroy(sim: Simulation, name: Name) -> bool:
    if number := _movable(sim, name):
        sim.objects.destroy(number)
    return bool(number)


@method("simSetSegmentationObjectID")
def set_id(
    sim: Simulation, name: Name, object_id: Annotated[int, Meta(ge=0)], is_regex: bool
) -> bool:
    objects = sim.objects
    if object_id >= (count := len(colour_table(sim.dialect))):
        raise ValueError(f"segmentation ids run from 0 to {count - 1}")
    numbers = (
        objects.matching(name)
        if is_regex
        else [objects.numbers[name]]
        if name in objects.numbers
        else []
    )
    objects.ids[numbers] = object_id
    return bool(numbers)


@method("simGetSegmentationObjectID")
def get_id(sim: Simulation, name: Name) -> int:
    return int(sim.objects.ids[sim.objects.numbers[name]]) if name in sim.objects.numbers else -1


@method("simListInstanceSegmentationObjects", "cosys")
def list_instances(sim: Simulation) -> list[str]:
    return list(sim.objects.numbers)


@method("simGetInstanceSegmentationColorMap", "cosys")
def instance_colours(sim: Simulation) -> list[Vec3]:
    """In the order of the list of instances."""
    return list(
        map(Vec3.of, colour_table(sim.dialect)[sim.objects.ids[list(sim.objects.numbers.values())]])
    )


@method("simListSceneObjectsByTag", "colosseum")
def list_by_tag(sim: Simulation, _pattern: Name) -> list[str]:
    """No object here has a tag."""
    return []
