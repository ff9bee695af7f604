"""A scene's triangles and cut-outs in the form that other renderers take."""

from dataclasses import dataclass, replace

import numpy as np

from envs.sim.render.mesh import UV_AREA, Mesh
from envs.sim.render.scene import Geometry, Scene


@dataclass(frozen=True)
class Part:
    """The faces of one mesh that share a texture, as indexed triangles."""

    vertices: np.ndarray  # (n, 3), m
    uv: np.ndarray  # (n, 2), v runs down the texture
    normals: np.ndarray  # (n, 3)
    ambient: np.ndarray  # (n,)
    triangles: np.ndarray  # (m, 3)
    texture: int
    is_cut_out: bool  # two-sided, and absent where the texture's alpha is below a half


def all_meshes(scene: Scene) -> list[Mesh]:
    """Every level of every model, in the order that a draw list counts them."""
    return [mesh for model in scene.models for mesh, _ in model.levels]


def parts(mesh: Mesh) -> list[Part]:
    found = []
    for texture, is_card in np.unique(np.column_stack([mesh.texture, mesh.is_card]), axis=0):
        some = mesh[(mesh.texture == texture) & (mesh.is_card == is_card)]
        corners = np.concatenate([some.corners, some.uv], axis=2)
        pattern = [[0, 1, 2]]
        if is_card:
            fourth = corners[:, 1:2] + corners[:, 2:3] - corners[:, :1]
            corners = np.concatenate([corners, fourth], axis=1)
            pattern = [[0, 1, 2], [3, 2, 1]]
        each = corners.shape[1]
        triangles = (np.arange(len(some))[:, None, None] * each + pattern).reshape(-1, 3)
        vertices, uv = np.split(corners.reshape(-1, 5), [3], axis=1)
        normals = some.normal.repeat(each, axis=0)
        ambient = some.ambient.repeat(each)
        found.append(Part(vertices, uv, normals, ambient, triangles, int(texture), bool(is_card)))
    return found


def drawn_poses(geometry: Geometry, draws: np.ndarray) -> np.ndarray:
    """(n, 3, 4) for a draw list, shrunk where an object is about to drop out."""
    poses = geometry.instances.pose[draws["instance"]]
    poses[..., :3] *= draws["size"][:, None, None]
    return poses


def without_mipmaps(scene: Scene) -> Scene:
    """Always sample the largest level, which any renderer does alike, so that pictures compare."""
    groups = scene.geometry.models.groups.copy()
    groups[:, UV_AREA] = 1e-12
    models = scene.geometry.models._replace(groups=groups)
    return replace(scene, geometry=scene.geometry._replace(models=models))
