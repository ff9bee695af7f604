"""Plain, level worlds, for calibration and for tests with known answers."""

from collections.abc import Iterator

import cv2
import numpy as np
from msgspec.structs import replace

from envs.backend import Camera
from envs.rotations import from_angles
from envs.sim.camera import photograph
from envs.sim.collisions import Terrain
from envs.sim.render.atlas import build_atlas
from envs.sim.render.mesh import faces
from envs.sim.render.scene import Ground, Light, Model
from envs.sim.world import TEXTURE_SIZE, Weather, World, WorldBuilder, upright
from envs.worlds.paint import opaque
from envs.worlds.terrain import place_terrain

BOARD = (9, 6)  # inner corners
SQUARE_TEXELS = 20
FINE_UP_TO_PX = 1024


def plain_world(
    builder: WorldBuilder, light: Light, weather: Weather, label: int, z: np.ndarray | None = None
) -> World:
    """Grey ground, 128 m square about the origin, and level unless `z` is given."""
    terrain = Terrain(np.zeros((65, 65)) if z is None else z, np.array([-64.0, -64.0]), 2.0)
    place_terrain(builder, terrain)
    ground = Ground(
        cover=np.full((129, 129), 255 << 24, np.uint32).view(np.int32),
        origin=np.full(2, -64, np.float32),
        texels_per_m=1.0,
        layers=build_atlas([np.full((8, 8, 4), 128, np.uint8)] * 4, cut_out=False),
        tile_m=np.ones(4, np.float32),
        opacity=np.ones(4, np.float32),
        label=np.full(4, label, np.int32),
    )
    return builder.build(terrain, ground, light, weather, 500.0)


def plain_light(to_sun: np.ndarray, sunlight: float) -> Light:
    colours = np.array([[sunlight] * 3, [0.25] * 3, [0] * 3], np.float32)
    return Light(
        (to_sun / np.linalg.norm(to_sun)).astype(np.float32),
        colours,
        0.0,
        np.full((4, 4), -1, np.int32),
        1.0,
    )


def chessboard_views(camera: Camera, count: int) -> Iterator[np.ndarray]:
    """A board on the floor, from all round, and in every part of the frame."""
    builder, rng = WorldBuilder(["sky", "floor", "board"]), np.random.default_rng(0)
    squares = np.indices((BOARD[1] + 1, BOARD[0] + 1)).sum(axis=0) % 2 * 200 + 30
    pattern = np.kron(squares, np.ones((SQUARE_TEXELS, SQUARE_TEXELS)))
    sheet = np.pad(
        pattern, [[(TEXTURE_SIZE - side) // 2] for side in pattern.shape], constant_values=230
    )
    corners = np.array([[[-0.5, -0.5, 0], [-0.5, 0.5, 0], [0.5, -0.5, 0]]])
    mesh = faces(corners, builder.texture(opaque(sheet[..., None].repeat(3, axis=2))), is_card=True)
    builder.place(Model("board", 2, [(mesh, 1e6)]), upright(centre := np.array([[0, 0, -0.1]])))
    world = plain_world(builder, plain_light(np.array([0, 0, -1.0]), 0.0), Weather(), 1)
    halves = np.arctan(camera.matrix[:2, 2] / camera.matrix.diagonal()[:2])
    # A real pixel gathers light over its area, and a corner's exact place shows only in that.
    factor = 2 if max(camera.width, camera.height) <= FINE_UP_TO_PX else 1
    fine = replace(camera, width=factor * camera.width, height=factor * camera.height)
    for _ in range(count):
        facing = from_angles(0, np.radians(rng.uniform(-80, -48)), rng.uniform(0, 7))
        position = centre[0] - facing[:, 0] * rng.uniform(0.5, 0.72) / np.tan(halves.min())
        yaw, pitch = rng.uniform(-1, 1, 2) * (halves - 0.68 * halves.min())
        frame = photograph(
            world,
            fine,
            position,
            facing @ from_angles(0, pitch, yaw),
            seed=int(rng.integers(2**31)),
        )
        yield cv2.resize(frame.image, (camera.width, camera.height), interpolation=cv2.INTER_AREA)
