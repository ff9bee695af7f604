"""A second peer: PyBullet's TinyRenderer.

It has no cut-outs, instancing or levels of detail, so it is handed the triangles that Skyloop's
culling leaves for one view, untextured, and only its drawing of them is timed.
"""

import numpy as np
import pybullet

from envs.sim.render.export import all_meshes, drawn_poses, parts
from envs.sim.render.renderer import visible
from envs.sim.render.scene import Scene
from envs.sim.render.view import NEAR_M, View

TRIANGLES_A_SHAPE = 20_000


class BulletRenderer:
    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self.meshes = [parts(mesh) for mesh in all_meshes(scene)]
        self.client = pybullet.connect(pybullet.DIRECT)

    def load(self, view: View) -> None:
        pybullet.resetSimulation()
        draws, corners = visible(self.scene.geometry, view), []
        for mesh, pose in zip(draws["mesh"], drawn_poses(self.scene, draws), strict=True):
            for part in self.meshes[mesh]:
                placed = (part.vertices @ pose[:, :3].T + pose[:, 3])[part.triangles]
                corners += [placed, placed[:, ::-1]] if part.is_cut_out else [placed]
        triangles = np.concatenate(corners)
        for first in range(0, len(triangles), TRIANGLES_A_SHAPE):
            vertices = triangles[first : first + TRIANGLES_A_SHAPE].reshape(-1, 3).tolist()
            indices = list(range(len(vertices)))
            shape = pybullet.createVisualShape(
                pybullet.GEOM_MESH, vertices=vertices, indices=indices
            )
            pybullet.createMultiBody(baseVisualShapeIndex=shape)

    def render(self, view: View) -> np.ndarray:
        """Colour. Depth and a mask are drawn too."""
        focal_px = float(np.linalg.norm(view.project[1]))
        fov_deg = np.degrees(2 * np.arctan(view.height / 2 / focal_px))
        look = pybullet.computeViewMatrix(view.eye, view.eye + view.project[2], -view.project[1])
        lens = pybullet.computeProjectionMatrixFOV(fov_deg, view.width / view.height, NEAR_M, 1000)
        return np.asarray(pybullet.getCameraImage(view.width, view.height, look, lens)[2])
