"""The peer: the same scene through OpenGL, which Mesa's llvmpipe runs on the CPU.

It gets Skyloop's own culling, levels of detail and near-to-far order, instanced draws, early depth
tests for solid faces, and the cheapest filtering. It is spared shadows, the ground's layers, the
sky, haze and the camera model, all of which Skyloop's time includes.
"""

from typing import Any

import moderngl
import numpy as np

from envs.sim.render.atlas import texture_levels
from envs.sim.render.export import Part, all_meshes, drawn_poses, parts
from envs.sim.render.renderer import visible
from envs.sim.render.scene import GROUND, Geometry, Scene
from envs.sim.render.view import NEAR_M, View

FAR_M = 1000.0
VERTEX = """#version 330
uniform mat4 to_clip;
uniform vec3 to_sun;
in vec3 vertex; in vec2 uv; in vec3 normal; in float ambient;
in vec4 pose0; in vec4 pose1; in vec4 pose2; in float owner;
out vec2 at; flat out float light; flat out int mask;
void main() {
    mat3x4 pose = mat3x4(pose0, pose1, pose2);
    gl_Position = to_clip * vec4(vec4(vertex, 1) * pose, 1);
    light = 0.6 * ambient + 0.4 * abs(dot(vec4(normal, 0) * pose, to_sun));
    at = uv; mask = int(owner);
}"""
FRAGMENT = """#version 330
uniform sampler2D image;
in vec2 at; flat in float light; flat in int mask;
layout(location = 0) out vec4 colour; layout(location = 1) out int instance;
void main() {
    vec4 texel = texture(image, at);
    %s
    colour = texel * light; instance = mask;
}"""


class OpenGLRenderer:
    def __init__(self, scene: Scene, size: tuple[int, int], mipmaps: bool = True) -> None:
        self.scene, self.size = scene, size
        self.gl = gl = moderngl.create_standalone_context(backend="egl")  # type: ignore[arg-type]
        self.target = gl.framebuffer(
            [gl.texture(size, 4), gl.texture(size, 1, dtype="i4")], gl.depth_texture(size)
        )
        self.target.use()
        gl.front_face = "cw"  # the image is drawn top row first
        self.programs = [
            gl.program(vertex_shader=VERTEX, fragment_shader=FRAGMENT % test)
            for test in ("", "if (texel.a < 0.5) discard;")
        ]
        atlas = scene.geometry.atlas
        self.textures = [
            self._texture(texture_levels(atlas, index), mipmaps)
            for index in range(len(atlas.texels))
        ]
        self.meshes = [self._mesh(parts(mesh)) for mesh in all_meshes(scene)]
        self.labels = np.append(np.uint8(0), scene.geometry.instances.look[:, 3])

    def __enter__(self) -> "OpenGLRenderer":
        return self

    def __exit__(self, *_: object) -> None:
        self.gl.release()

    def _texture(self, levels: list[np.ndarray], mipmaps: bool) -> Any:
        texture = self.gl.texture(levels[0].shape[:2], 4, levels[0].tobytes())
        texture.build_mipmaps()
        for level, image in enumerate(levels):
            texture.write(image.tobytes(), level=level)
        texture.filter = (
            moderngl.NEAREST_MIPMAP_NEAREST if mipmaps else moderngl.NEAREST,
            moderngl.NEAREST,
        )
        return texture

    def _mesh(self, pieces: list[Part]) -> tuple[Any, list[tuple[Part, Any]]]:
        gl, arrays = self.gl, []
        instances = gl.buffer(reserve=52, dynamic=True)
        for part in pieces:
            rows = np.column_stack([part.vertices, part.uv, part.normals, part.ambient])
            # Shared corners are transformed once.
            rows, index = np.unique(rows.astype("f4"), axis=0, return_inverse=True)
            content = [
                (gl.buffer(rows), "3f 2f 3f 1f", "vertex", "uv", "normal", "ambient"),
                (instances, "4f 4f 4f 1f/i", "pose0", "pose1", "pose2", "owner"),
            ]
            triangles = gl.buffer(index[part.triangles].astype("i4"))
            arrays.append(
                (part, gl.vertex_array(self.programs[part.is_cut_out], content, triangles))
            )
        return instances, arrays

    def _aim(self, view: View) -> None:
        x, y, z = np.column_stack([view.project, -view.project.astype(float) @ view.eye])
        depth = (z * (FAR_M + NEAR_M) - [0, 0, 0, 2 * FAR_M * NEAR_M]) / (FAR_M - NEAR_M)
        to_clip = np.array([x * 2 / view.width, y * 2 / view.height, depth, z], "f4")
        for program in self.programs:
            program["to_clip"].write(to_clip.T.tobytes())  # type: ignore[union-attr]
            program["to_sun"].write(self.scene.light.to_sun.tobytes())  # type: ignore[union-attr]

    def render(self, view: View, geometry: Geometry) -> tuple[np.ndarray, ...]:
        """Colour, planar depth, classes and instances."""
        self._aim(view)
        self.target.clear()
        draws = visible(geometry, view)
        rows = np.empty((len(draws), 13), "f4")
        rows[:, :12] = drawn_poses(geometry, draws).reshape(-1, 12)
        rows[:, 12] = draws["instance"] + 1
        by_mesh = np.argsort(draws["mesh"], kind="stable")
        batches = np.split(by_mesh, np.flatnonzero(np.diff(draws["mesh"][by_mesh])) + 1)
        is_ground = self.labels[draws["instance"] + 1] == GROUND
        for batch in sorted(batches, key=lambda batch: (not is_ground[batch[0]], batch[0])):
            instances, arrays = self.meshes[draws["mesh"][batch[0]]]
            instances.orphan(52 * len(batch))
            instances.write(rows[batch])
            for part, array in arrays:
                self.gl.enable_only(
                    moderngl.DEPTH_TEST | (0 if part.is_cut_out else moderngl.CULL_FACE)
                )
                self.textures[part.texture].use()
                array.render(instances=len(batch))
        shape = self.size[::-1]
        colour = np.frombuffer(self.target.read(components=4), np.uint8).reshape(*shape, 4)
        mask = np.frombuffer(self.target.color_attachments[1].read(), np.int32).reshape(shape)  # type: ignore[union-attr]
        stored = np.frombuffer(self.target.depth_attachment.read(), np.float32).reshape(shape)  # type: ignore[union-attr]
        depth = np.where(stored < 1, FAR_M * NEAR_M / (FAR_M - stored * (FAR_M - NEAR_M)), np.inf)
        return colour[..., :3], depth, self.labels[mask], mask
