"""Two more peers: MuJoCo on llvmpipe, and PyBullet's TinyRenderer.

Neither has cut-outs or levels of detail. Each is handed the triangles that Skyloop's culling leaves
for one view, already placed, and only its drawing of them is timed.
"""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
from scipy.spatial.transform import Rotation

from benchmarks.opengl import FAR_M
from envs.sim.render.atlas import texture_levels
from envs.sim.render.export import all_meshes, drawn_poses, parts
from envs.sim.render.renderer import visible
from envs.sim.render.scene import Scene
from envs.sim.render.view import NEAR_M, View

TRIANGLES_A_SHAPE = 20_000

Draw = Callable[[], np.ndarray]


def _triangles(scene: Scene, view: View) -> dict[int, np.ndarray]:
    """By texture, (n, 3, 5): each corner's offset from the eye, and its place in the texture."""
    draws, meshes, found = visible(scene.geometry, view), all_meshes(scene), defaultdict(list)
    poses = drawn_poses(scene.geometry, draws)
    for mesh in dict.fromkeys(draws["mesh"].tolist()):
        own = poses[draws["mesh"] == mesh]
        for part in parts(meshes[mesh]):
            placed = part.vertices @ own[..., :3].mT + (own[:, None, :, 3] - view.eye)
            corners = np.dstack([placed, np.broadcast_to(part.uv, (len(own), *part.uv.shape))])
            faces = corners[:, part.triangles].reshape(-1, 3, 5)
            if part.is_cut_out:  # two-sided, so each is turned to face the eye
                is_away = np.linalg.det(faces[..., :3]) > 0
                faces[is_away] = faces[is_away, ::-1]
            found[part.texture].append(faces)
    return {texture: np.concatenate(faces) for texture, faces in found.items()}


def _upright_fov_deg(view: View) -> float:
    return float(np.degrees(2 * np.arctan(view.height / 2 / np.linalg.norm(view.project[1]))))


@contextmanager
def in_pybullet(scene: Scene, view: View) -> Iterator[Draw]:
    """Colour, depth and a mask, with no textures."""
    import pybullet

    pybullet.connect(pybullet.DIRECT)
    triangles = np.concatenate(list(_triangles(scene, view).values()))[..., :3]
    for first in range(0, len(triangles), TRIANGLES_A_SHAPE):
        vertices = triangles[first : first + TRIANGLES_A_SHAPE].reshape(-1, 3).tolist()
        indices = list(range(len(vertices)))
        shape = pybullet.createVisualShape(pybullet.GEOM_MESH, vertices=vertices, indices=indices)
        pybullet.createMultiBody(baseVisualShapeIndex=shape)
    look = pybullet.computeViewMatrix([0, 0, 0], view.project[2], -view.project[1])
    aspect = view.width / view.height
    lens = pybullet.computeProjectionMatrixFOV(_upright_fov_deg(view), aspect, NEAR_M, FAR_M)
    yield lambda: np.asarray(pybullet.getCameraImage(view.width, view.height, look, lens)[2])
    pybullet.disconnect()


@contextmanager
def in_mujoco(scene: Scene, view: View) -> Iterator[Draw]:
    """Textured colour alone, with no shadows or antialiasing."""
    os.environ["MUJOCO_GL"] = "egl"
    import mujoco

    spec = mujoco.MjSpec()
    spec.visual.global_.offwidth, spec.visual.global_.offheight = view.width, view.height
    spec.visual.quality.offsamples = spec.visual.quality.shadowsize = 0
    spec.stat.extent, spec.visual.map.znear, spec.visual.map.zfar = 1, NEAR_M, FAR_M
    for texture, faces in _triangles(scene, view).items():
        name, image = str(texture), texture_levels(scene.geometry.atlas, texture)[0][..., :3]
        spec.add_texture(
            name=name, type=mujoco.mjtTexture.mjTEXTURE_2D, width=len(image), height=len(image)
        ).data = image.tobytes()
        spec.add_material(name=name).textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = name
        corners = np.concatenate([faces, faces[:1]]).reshape(-1, 5)  # a mesh needs four
        spec.add_mesh(
            name=name,
            uservert=corners[:, :3].ravel(),
            usertexcoord=corners[:, 3:].ravel(),
            userface=np.arange(len(corners)),
            inertia=mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL,
        )
        spec.worldbody.add_geom(
            type=mujoco.mjtGeom.mjGEOM_MESH, meshname=name, material=name, contype=0, conaffinity=0
        )
    axes = view.project / np.linalg.norm(view.project, axis=1, keepdims=True) * [[1], [-1], [-1]]
    turn = Rotation.from_matrix(axes.T).as_quat(scalar_first=True)
    spec.worldbody.add_camera(quat=turn, fovy=_upright_fov_deg(view))
    model = spec.compile()
    mujoco.mj_forward(model, data := mujoco.MjData(model))
    with mujoco.Renderer(model, view.height, view.width) as renderer:
        renderer.update_scene(data, 0)
        yield renderer.render
