"""Write a scene as binary glTF, for Unreal or Blender."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import trimesh
from PIL import Image
from trimesh.visual import TextureVisuals
from trimesh.visual.material import PBRMaterial

from envs.sim.render.atlas import texture_levels
from envs.sim.render.export import parts
from envs.sim.render.renderer import Renderer
from envs.sim.render.scene import GROUND
from envs.sim.render.shapes import triangulated
from envs.sim.render.view import make_view
from envs.sim.world import World, object_name

# glTF's x, y and z are north, up and east. Unreal's importer turns that into AirSim's axes.
FROM_NED = np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]])
GROUND_TEXELS_PER_M, MAX_TEXTURE = 16.0, 8192
OVERHEAD_M = 20_000.0
LIFT_M = 0.03  # of a road's own mesh above the terrain
PARKED = np.column_stack([np.eye(3), [0, 0, 500]])  # far under the ground


def _material(image: np.ndarray, is_cut_out: bool = False) -> PBRMaterial:
    picture = Image.fromarray(image if is_cut_out else image[..., :3])
    picture.format = "PNG" if is_cut_out else "JPEG"
    alpha = {"alphaMode": "MASK", "alphaCutoff": 0.5, "doubleSided": True} if is_cut_out else {}
    return PBRMaterial(baseColorTexture=picture, metallicFactor=0.0, roughnessFactor=1.0, **alpha)


def _mesh(
    vertices: np.ndarray, triangles: np.ndarray, uv: np.ndarray, material: PBRMaterial
) -> trimesh.Trimesh:
    visual = TextureVisuals(uv * [1, -1] + [0, 1], material)  # trimesh's v runs upwards
    return trimesh.Trimesh(vertices @ FROM_NED.T, triangles, visual=visual, process=False)


def _ground_colours(world: World, size_m: np.ndarray) -> np.ndarray:
    """The ground's layers, baked by drawing it alone from far above. Rows run north."""
    scene, terrain = world.scene, world.solids.terrain
    instances = scene.geometry.instances
    bare = instances._replace(pose=instances.pose * (instances.look[:, 3] == GROUND)[:, None, None])
    flat = scene.light._replace(
        colours=np.array([[0] * 3, [1] * 3, [0] * 3], np.float32), haze_per_m=0.0
    )
    height, width = np.minimum(size_m * GROUND_TEXELS_PER_M, MAX_TEXTURE).astype(int).tolist()
    project = (
        np.array([[0, width / size_m[1], 0], [height / size_m[0], 0, 0], [0, 0, 1 / OVERHEAD_M]])
        * OVERHEAD_M
    )
    # Mirrored, as rows run north, so it is drawn with the columns reversed and turned back after.
    project[0] *= -1
    view = make_view(
        project, np.append(terrain.origin + size_m / 2, -OVERHEAD_M), width, height, 1.0, np.inf
    )
    picture = Renderer(
        replace(scene, light=flat, geometry=scene.geometry._replace(instances=bare))
    ).render(view)
    return cv2.merge(
        [(np.sqrt(plane[:, width - 1 :: -1]) * 255).astype(np.uint8) for plane in picture.radiance]
    )


def _add_ground(out: trimesh.Scene, world: World, road: np.ndarray | None) -> None:
    terrain, labels = world.solids.terrain, world.scene.ground.label
    size_m = (np.array(terrain.z.shape) - 1) * terrain.spacing_m
    material = _material(_ground_colours(world, size_m))
    grid = np.dstack(
        [
            np.indices(terrain.z.shape).transpose(1, 2, 0) * terrain.spacing_m + terrain.origin,
            terrain.z,
        ]
    )
    surfaces = [(grid, labels[0])]
    if road is not None:
        below = terrain.below(road.reshape(-1, 3)).reshape(road.shape[:2])
        surfaces.append((np.dstack([road[..., :2], below - LIFT_M]), labels[-1]))
    for points, label in surfaces:
        triangles = triangulated(np.arange(points[..., 0].size).reshape(*points.shape[:2], 1))[
            ..., 0
        ]
        vertices = points.reshape(-1, 3)
        uv = ((vertices[:, :2] - terrain.origin) / size_m)[:, ::-1]
        name = object_name(world.class_names[label], 0)
        out.add_geometry(_mesh(vertices, triangles, uv, material), name, name)


def _transforms(poses: np.ndarray) -> np.ndarray:
    """glTF allows no shear, so a plant that leans with the slope is turned to it."""
    poses = np.where(poses.any(axis=(1, 2), keepdims=True), poses, PARKED)  # an actor, until moved
    left, stretch, right = np.linalg.svd(poses[..., :3].astype(float))
    matrices = np.tile(np.eye(4), (len(poses), 1, 1))
    matrices[:, :3, :3] = FROM_NED @ left @ right @ FROM_NED.T * stretch[:, 1, None, None]
    matrices[:, :3, 3] = poses[..., 3] @ FROM_NED.T
    return matrices


def write_gltf(world: World, road: np.ndarray | None, path: Path) -> None:
    """Each object at its finest level of detail, as an instance named as the server names it.

    `road` is a (along, across, 3) grid, left to right. It gets a mesh of its own, so that AirSim
    can give it a segmentation id.
    """
    scene, out = world.scene, trimesh.Scene()
    _add_ground(out, world, road)
    materials: dict[tuple[int, bool], PBRMaterial] = {}
    instances = scene.geometry.instances
    for index, model in enumerate(scene.models):
        if model.label == GROUND:
            continue
        placed = np.flatnonzero(instances.model == index)
        matrices = _transforms(instances.pose[placed])
        for piece, part in enumerate(parts(model.levels[0][0])):
            if (key := (part.texture, part.is_cut_out)) not in materials:
                materials[key] = _material(
                    texture_levels(scene.geometry.atlas, part.texture)[0], part.is_cut_out
                )
            name = object_name(model.name, f"model{index}_{piece}")
            out.geometry[name] = _mesh(part.vertices, part.triangles, part.uv, materials[key])
            for instance, matrix in zip(placed.tolist(), matrices, strict=True):
                node = object_name(model.name, instance + 1) + f"_{piece}" * bool(piece)
                out.graph.update(node, matrix=matrix, geometry=name)
    path.write_bytes(out.export(file_type="glb"))
