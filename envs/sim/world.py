"""A world as the simulator takes it, and the means to put one together."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from envs.backend import Actor
from envs.sim.collisions import Solids, Terrain, build_solids
from envs.sim.render.atlas import build_atlas
from envs.sim.render.mesh import Mesh
from envs.sim.render.renderer import Renderer
from envs.sim.render.scene import (
    GROUND,
    Geometry,
    Ground,
    Instances,
    Light,
    Model,
    Scene,
    build_cells,
    build_models,
)

TEXTURE_SIZE = 256
WHITE, SWATCHES = 0, 1  # every world's first textures


@dataclass(frozen=True)
class Weather:
    wind: tuple[float, float, float] = (0.0, 0.0, 0.0)  # NED, m/s
    gust_mps: float = 0.0  # standard deviation
    rain: float = 0.0  # 0 to 1
    snowfall: float = 0.0  # 0 to 1
    falling_leaves: float = 0.0  # 0 to 1


@dataclass(frozen=True)
class World:
    scene: Scene
    solids: Solids
    weather: Weather
    class_names: Sequence[str]

    @property
    def mesh_patterns(self) -> dict[str, list[str]]:
        """By class, what its objects are called outside Skyloop: see `object_name`."""
        names: dict[int, set[str]] = {
            int(k): {self.class_names[k]} for k in self.scene.ground.label
        }
        for model in self.scene.models:
            if model.label != GROUND:
                names.setdefault(model.label, set()).add(model.name)
        return {
            self.class_names[k]: sorted(object_name(name, "*") for name in names[k])
            for k in sorted(names)
        }

    @cached_property
    def renderer(self) -> Renderer:
        return Renderer(self.scene)


def object_name(kind: str, number: int | str) -> str:
    """A model's name, or a ground layer's class, with the instance's number."""
    return f"{kind.replace(' ', '_')}_{number}"


def object_number(name: str) -> int:
    return int(name.rpartition("_")[2])


def _swatches() -> np.ndarray:
    """A texel for each of 32 reds, 64 greens and 32 blues."""
    index = np.arange(TEXTURE_SIZE**2).reshape(TEXTURE_SIZE, TEXTURE_SIZE)
    channels = (index >> 11) * 8 + 4, (index >> 5 & 63) * 4 + 2, (index & 31) * 8 + 4
    return np.dstack([*channels, np.full_like(index, 255)]).astype(np.uint8)


def painted(mesh: Mesh, rgb: ArrayLike) -> Mesh:
    """Triangles in one plain colour, or in one each, which costs no texture of their own."""
    red, green, blue = np.clip(np.broadcast_to(rgb, (len(mesh), 3)), 0, 255).astype(int).T
    row, column = np.divmod(red >> 3 << 11 | green >> 2 << 5 | blue >> 3, TEXTURE_SIZE)
    uv = (np.column_stack([column, row]) + 0.5) / TEXTURE_SIZE
    return replace(mesh, uv=uv[:, None].repeat(3, axis=1), texture=np.full(len(mesh), SWATCHES))


def upright(positions: np.ndarray, yaw: ArrayLike = 0.0, size: ArrayLike = 1.0) -> np.ndarray:
    """(n, 3, 4) poses that scale, turn about the vertical, and move."""
    poses = np.zeros((len(positions), 3, 4), np.float32)
    poses[:, 0, 0] = poses[:, 1, 1] = np.cos(yaw) * size
    poses[:, 1, 0] = np.sin(yaw) * size
    poses[:, 0, 1] = -poses[:, 1, 0]
    poses[:, 2, 2] = size
    poses[..., 3] = positions
    return poses


def placed_capsules(capsules: np.ndarray, poses: np.ndarray) -> np.ndarray:
    """A model's (k, 7) capsules at (n, 3, 4) poses, as (n k, 7)."""
    ends = capsules[:, :6].reshape(-1, 3) @ poses[..., :3].transpose(0, 2, 1) + poses[:, None, :, 3]
    radii = np.linalg.norm(poses[:, :, 0], axis=1)[:, None] * capsules[:, 6]
    return np.column_stack([ends.reshape(-1, 6), radii.ravel()])


def instances_of(
    model: int, label: int, poses: np.ndarray, tint: ArrayLike, ambient: ArrayLike = 1.0
) -> Instances:
    look = np.full((len(poses), 4), label, np.uint8)
    look[:, :3] = np.clip(np.multiply(tint, 128), 0, 255)
    seen = np.clip(np.full(len(poses), ambient, np.float32), 0, 1)
    return Instances(poses.astype(np.float32), np.full(len(poses), model, np.int32), look, seen)


class WorldBuilder:
    def __init__(self, class_names: Sequence[str]) -> None:
        self.class_names = class_names
        self.textures = [np.full((TEXTURE_SIZE, TEXTURE_SIZE, 4), 255, np.uint8), _swatches()]
        self.models: list[Model] = []
        self._placed: list[tuple[np.ndarray, ...]] = []
        self._capsules: list[np.ndarray] = [np.empty((0, 7))]
        self._owners: list[np.ndarray] = [np.empty(0, int)]
        self._count = 0

    def texture(self, image: np.ndarray) -> int:
        self.textures.append(image)
        return len(self.textures) - 1

    def place(
        self,
        model: Model,
        poses: np.ndarray,
        tint: ArrayLike = 1.0,
        ambient: ArrayLike = 1.0,
        moves: np.ndarray | bool = False,
    ) -> np.ndarray:
        """Add copies of a model, and return their numbers in the instance mask."""
        count = len(poses)
        placed = instances_of(len(self.models), model.label, poses, tint, ambient)
        self._placed.append((*placed, np.full(count, moves)))
        self.models.append(model)
        numbers = self._count + 1 + np.arange(count)
        self._count += count
        if model.capsules is not None:
            self._capsules.append(placed_capsules(model.capsules, poses))
            self._owners.append(np.repeat(numbers, len(model.capsules)))
        return numbers

    def actor(self, model: Model) -> Actor:
        """Add one that shows only once it has been moved."""
        (number,) = self.place(model, np.zeros((1, 3, 4)), moves=True)
        return self.describe(model, number)

    def describe(self, model: Model, number: int, course: Any = None) -> Actor:
        points = model.levels[0][0].corners.reshape(-1, 3)
        length, width, height = np.ptp(points, axis=0).round(2).tolist()
        name = object_name(model.name, number)
        return Actor(name, self.class_names[model.label], (length, width, height), course)

    def build(
        self,
        terrain: Terrain,
        ground: Ground,
        light: Light,
        weather: Weather,
        view_m: float,
    ) -> World:
        *columns, moves = (np.concatenate(column) for column in zip(*self._placed, strict=True))
        atlas = build_atlas(self.textures, cut_out=True)
        instances = Instances(*columns)
        models = build_models(self.models, atlas)
        cells = build_cells(models, instances, moves)
        scene = Scene(self.models, Geometry(models, instances, cells, atlas), ground, light, view_m)
        owners = np.concatenate(self._owners)
        solids = build_solids(terrain, np.concatenate(self._capsules), owners, moves[owners - 1])
        return World(scene, solids, weather, self.class_names)
