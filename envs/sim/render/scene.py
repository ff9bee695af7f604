"""What a world hands to the renderer, and the flat arrays that it becomes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from envs.sim.render.atlas import Atlas, opaque_outline, texture_levels
from envs.sim.render.mesh import Mesh, pack

SKY = 0  # class and instance of a pixel that shows nothing
GROUND = 255  # a model of this class takes its colour and class from the ground's layers
MAX_INSTANCES = 2**21 - 2  # what a pixel has bits for
MAX_LEVELS = 4
CELL_M = 8.0
REFERENCE_FOCAL_PX = 160.0  # 320 pixels across 90°


@dataclass(frozen=True)
class Model:
    """One shape at falling levels of detail.

    Each level is a mesh and the distance that it serves to, at scale 1 and the reference focal
    length. Past the last, the model is not drawn.
    """

    name: str
    label: int
    levels: Sequence[tuple[Mesh, float]]
    capsules: np.ndarray | None = None  # (n, 7): what is solid, as two ends and a radius


class Models(NamedTuple):
    groups: np.ndarray  # see mesh.pack
    first_group: np.ndarray  # (meshes + 1,)
    first_mesh: np.ndarray  # (models,), followed by its coarser levels
    reach: np.ndarray  # (models, MAX_LEVELS), m; 0 for a level that is absent
    box: np.ndarray  # (models, 2, 3), centre and half size, m


class Instances(NamedTuple):
    """Placed models. Instance `i` shows as `i + 1` in the instance mask."""

    pose: np.ndarray  # (n, 3, 4), model to world, float32
    model: np.ndarray  # (n,), int32
    look: np.ndarray  # (n, 4), uint8: a tint (128 leaves the texture as it is) and the class
    ambient: np.ndarray  # (n,), float32: the share of the sky seen where it stands


class Cells(NamedTuple):
    """Instances by patch of ground, so that most are culled together. Movers share the last."""

    members: np.ndarray  # (n,), instance indices
    first_member: np.ndarray  # (cells + 1,)
    sphere: np.ndarray  # (cells, 4), centre and radius, m
    reach: np.ndarray  # (cells,), the furthest that any member is drawn, m


class Geometry(NamedTuple):
    models: Models
    instances: Instances
    cells: Cells
    atlas: Atlas


class Ground(NamedTuple):
    """Four tiling layers, each laid over the last where the cover map says."""

    cover: np.ndarray  # (north, east), int32: the weights of layers 1 to 3, and the sky's share
    origin: np.ndarray  # (2,), where texel (0, 0) is centred, m
    texels_per_m: float
    layers: Atlas  # alpha is relief: high texels of a layer show first at its edge
    tile_m: np.ndarray  # (4,)
    opacity: np.ndarray  # (4,)
    label: np.ndarray  # (4,), int32


class Light(NamedTuple):
    to_sun: np.ndarray  # (3,), unit, NED
    colours: np.ndarray  # (3, 3), linear RGB of sunlight, skylight and haze
    haze_per_m: float
    sky: np.ndarray  # (n, n), int32: stereographic, the zenith in the middle, see SKY_SPAN
    sky_radiance: float  # of a white texel


class Shadows(NamedTuple):
    """For each ray of the sun, by where it meets z = 0, the first thing that it hits."""

    top: np.ndarray  # (north, east), uint16: steps of SHADOW_STEP_M below `ceiling_z`
    origin: np.ndarray  # (2,), m
    texels_per_m: float
    ceiling_z: float


SKY_SPAN = 1.3  # the sky image's half width, where the horizon is at 1
SHADOW_STEP_M = 0.01


@dataclass(frozen=True)
class Scene:
    models: Sequence[Model]
    geometry: Geometry
    ground: Ground
    light: Light
    view_m: float  # how far a camera near the ground sees
    has_shadows: bool = True


def build_models(models: Sequence[Model], atlas: Atlas) -> Models:
    outlines = [
        opaque_outline(texture_levels(atlas, index)[0]) for index in range(len(atlas.texels))
    ]
    groups, first_group = pack([mesh for model in models for mesh, _ in model.levels], outlines)
    reach = np.zeros((len(models), MAX_LEVELS), np.float32)
    box = np.zeros((len(models), 2, 3), np.float32)
    for index, model in enumerate(models):
        reach[index, : len(model.levels)] = [distance for _, distance in model.levels]
        points = np.concatenate([mesh.outline().reshape(-1, 3) for mesh, _ in model.levels])
        low, high = points.min(axis=0), points.max(axis=0)
        box[index] = (low + high) / 2, (high - low) / 2
    counts = np.array([len(model.levels) for model in models])
    first_mesh = (np.cumsum(counts) - counts).astype(np.int32)
    return Models(groups, first_group, first_mesh, reach, box)


def build_cells(models: Models, instances: Instances, moves: np.ndarray) -> Cells:
    """`moves` marks the instances whose poses may change afterwards."""
    if len(moves) > MAX_INSTANCES:
        raise ValueError(f"a scene holds at most {MAX_INSTANCES:,} objects, not {len(moves):,}")
    still = np.flatnonzero(~moves)
    pose, model = instances.pose[still], instances.model[still]
    centre = np.einsum("nij,nj->ni", pose[..., :3], models.box[model, 0]) + pose[..., 3]
    half = np.einsum("nij,nj->ni", np.abs(pose[..., :3]), models.box[model, 1])
    reach = models.reach.max(axis=1)[model] * np.linalg.norm(pose[..., :3], axis=1).max(axis=1)
    # Small things get cells of their own, which drop out early.
    band = np.log2(np.clip(reach, 16, 128)).astype(np.int64)
    north, east = np.floor(centre[:, :2] / CELL_M).astype(np.int64).T
    key = (north * 2**20 + east) * 8 + band
    order = np.argsort(key, kind="stable")
    starts = np.unique(key[order], return_index=True)[1]
    low = np.minimum.reduceat((centre - half)[order], starts)
    high = np.maximum.reduceat((centre + half)[order], starts)
    spheres = np.column_stack([(low + high) / 2, np.linalg.norm(high - low, axis=1) / 2])
    return Cells(
        members=np.concatenate([still[order], np.flatnonzero(moves)]).astype(np.int32),
        first_member=np.append(starts, [len(still), len(moves)]).astype(np.int32),
        sphere=np.vstack([spheres, [0, 0, 0, np.inf]]).astype(np.float32),
        reach=np.append(np.maximum.reduceat(reach[order], starts), np.inf).astype(np.float32),
    )
