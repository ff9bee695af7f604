"""Meshes of triangles and cut-out cards, and the layout that the rasteriser reads them in."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace

import numpy as np
from numpy.typing import ArrayLike

from envs.sim.lanes import WIDTH

# Rows of a packed group of eight faces.
ORIGIN, EDGE_U, EDGE_V, NORMAL = 0, 3, 6, 9
UV_ORIGIN, UV_U, UV_V = 12, 14, 16
TEXTURE, AMBIENT, IS_CARD, UV_AREA = 18, 19, 20, 21
LIMITS = 22  # see DIRECTIONS
FIELDS = 30

# A face is the part of its plane, origin + s u + t v, where each of these products with (s, t) is
# within a limit. That makes a triangle, or a card less the corners that its texture leaves empty.
DIRECTIONS = np.array([[-1, 0], [0, -1], [1, 1], [1, 0], [0, 1], [-1, -1], [1, -1], [-1, 1]])
TRIANGLE_LIMITS = np.array([0, 0, 1, 1, 1, 0, 1, 1])
CARD_LIMITS = np.array([0, 0, 2, 1, 1, 0, 1, 1])

WHOLE_TEXTURE = ((0.0, 1.0), (1.0, 1.0), (0.0, 0.0))  # upright, when a card's second edge points up


@dataclass(frozen=True)
class Mesh:
    """Faces, each given by three corners.

    A triangle is opaque and is seen from the side where its corners run anticlockwise. A card is
    the parallelogram on its corners: two-sided, translucent, and cut out by its texture's alpha.
    """

    corners: np.ndarray  # (n, 3, 3), NED, m
    uv: np.ndarray  # (n, 3, 2), 1 spans the texture, which repeats
    normal: np.ndarray  # (n, 3), unit, for lighting
    texture: np.ndarray  # (n,), index into the scene's textures
    ambient: np.ndarray  # (n,), the share of the sky that the face sees
    is_card: np.ndarray  # (n,)

    def __len__(self) -> int:
        return len(self.corners)

    def __getitem__(self, chosen: slice | np.ndarray) -> "Mesh":
        return Mesh(*(getattr(self, field.name)[chosen] for field in fields(self)))

    def lit(self, ambient: np.ndarray) -> "Mesh":
        return replace(self, ambient=np.clip(self.ambient * ambient, 0, 1))

    def moved(self, offset: ArrayLike, scale: ArrayLike = 1.0) -> "Mesh":
        """Scaled about the origin, by positive factors, and then shifted."""
        return replace(
            self, corners=self.corners * scale + offset, normal=unit(self.normal / scale)
        )

    def turned(self, rotation: np.ndarray) -> "Mesh":
        return replace(self, corners=self.corners @ rotation.T, normal=self.normal @ rotation.T)

    def outline(self) -> np.ndarray:
        """(n, 4, 3): the corners, with a card's fourth, or a triangle's third again."""
        origin, second, third = self.corners.transpose(1, 0, 2)
        fourth = np.where(self.is_card[:, None], second + third - origin, third)
        return np.concatenate([self.corners, fourth[:, None]], axis=1)


def faces(
    corners: np.ndarray,
    texture: ArrayLike,
    uv: ArrayLike = WHOLE_TEXTURE,
    ambient: ArrayLike = 1.0,
    is_card: bool = False,
) -> Mesh:
    """A mesh lit by its geometric normals. Attributes are given once, or for each face."""
    count = len(corners)
    normal = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    return Mesh(
        corners=corners,
        uv=np.broadcast_to(uv, (count, 3, 2)),
        normal=unit(normal),
        texture=np.full(count, texture),
        ambient=np.full(count, np.clip(ambient, 0, 1)),
        is_card=np.full(count, is_card),
    )


def join(meshes: Iterable[Mesh]) -> Mesh:
    parts = list(meshes)
    return Mesh(
        *(np.concatenate([getattr(m, field.name) for m in parts]) for field in fields(Mesh))
    )


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.sqrt((vectors * vectors).sum(axis=-1, keepdims=True)) + 1e-12)


def _limits(mesh: Mesh, outlines: Sequence[np.ndarray]) -> np.ndarray:
    limits = np.where(mesh.is_card[:, None], CARD_LIMITS, TRIANGLE_LIMITS).astype(float)
    is_trimmed = mesh.is_card & (np.abs(mesh.uv - 0.5).max(axis=(1, 2)) <= 0.5)  # does not repeat
    for texture in np.unique(mesh.texture[is_trimmed]):
        these = is_trimmed & (mesh.texture == texture)
        origin = mesh.uv[these, :1]
        outline = (outlines[texture] - origin) @ np.linalg.inv(mesh.uv[these, 1:] - origin)
        limits[these] = np.minimum((outline @ DIRECTIONS.T).max(axis=1), CARD_LIMITS)
    return limits


def pack(meshes: Sequence[Mesh], outlines: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Groups of eight faces, (groups, FIELDS, 8), and each mesh's first group, (meshes + 1,).

    `outlines` gives, for each texture, (n, 2) points round all of it that is opaque.
    A mesh's last group is filled with faces of no area, which are never drawn.
    """
    whole = join(meshes)
    origin, uv_origin = whole.corners[:, :1], whole.uv[:, :1]
    uv_edges = (whole.uv[:, 1:] - uv_origin).reshape(-1, 4)
    uv_area = np.abs(uv_edges[:, 0] * uv_edges[:, 3] - uv_edges[:, 1] * uv_edges[:, 2])
    rows = np.column_stack([
        origin[:, 0], (whole.corners[:, 1:] - origin).reshape(-1, 6), whole.normal,
        uv_origin[:, 0], uv_edges, whole.texture, whole.ambient, whole.is_card, uv_area,
        _limits(whole, outlines),
    ])  # fmt: skip
    sizes = np.array([len(mesh) for mesh in meshes])
    first_group = np.concatenate([[0], np.cumsum(-(-sizes // WIDTH))])
    shift = first_group[:-1] * WIDTH - (np.cumsum(sizes) - sizes)
    padded = np.zeros((first_group[-1] * WIDTH, FIELDS), np.float32)
    padded[np.arange(len(whole)) + np.repeat(shift, sizes)] = rows
    groups = padded.reshape(-1, WIDTH, FIELDS).transpose(0, 2, 1)
    return np.ascontiguousarray(groups), first_group.astype(np.int32)
