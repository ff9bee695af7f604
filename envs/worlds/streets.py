"""A grid of streets, the lots between them, and the ground that shows both."""

from dataclasses import dataclass
from itertools import pairwise, product
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator

from envs.sim.collisions import Terrain
from envs.sim.render.atlas import build_atlas, packed
from envs.sim.render.scene import Ground, Model
from envs.sim.world import WorldBuilder, upright
from envs.worlds import soils
from envs.worlds.noise import noise
from envs.worlds.paint import as_bytes, colour
from envs.worlds.props.parts import block
from envs.worlds.terrain import grid_shape

TEXELS_PER_M = 4.0
TERRAIN_SPACING_M = 4.0
PAVEMENT_M, LANE_M, KERBSIDE_M = 2.6, 3.3, 2.3
TURF, PAVING, ASPHALT = range(3)  # the cover's channels; under them all lies earth


@dataclass(frozen=True)
class Street:
    axis: int  # 0 runs north, and 1 east
    at_m: float  # along the other axis
    lanes: int  # each way

    @property
    def half_m(self) -> float:
        return self.lanes * LANE_M + KERBSIDE_M

    def point(self, along: np.ndarray, across: np.ndarray | float) -> np.ndarray:
        """(n, 3), on the ground. `across` is towards the east, or the north."""
        points = np.zeros((len(along), 3))
        points[:, self.axis], points[:, 1 - self.axis] = along, self.at_m + across
        return points


class Plan:
    """Level ground about the origin. A lot or other box is (2, 2): its low and high corners."""

    def __init__(self, rng: Generator, size_m: np.ndarray, block_m: tuple[float, float]) -> None:
        shape = grid_shape(size_m, TERRAIN_SPACING_M)
        self.half_m = (np.array(shape) - 1) * TERRAIN_SPACING_M / 2
        self.terrain = Terrain(np.zeros(shape), -self.half_m, TERRAIN_SPACING_M)
        self.cover = np.zeros((*(2 * self.half_m * TEXELS_PER_M + 1).astype(int), 4), np.uint8)
        self.streets: list[Street] = []
        self._reserved: list[tuple[np.ndarray, int | None]] = []
        spans = []
        for axis in (1, 0):
            reach = self.half_m[1 - axis]
            places = (
                rng.uniform(*block_m, int(2 * reach / block_m[0]) + 1).cumsum()
                - reach
                - rng.uniform(0, block_m[0] - 10)
            )
            own = [
                Street(axis, at, 1 + int(rng.uniform() < 0.3))
                for at in places[np.abs(places) < reach - 12]
            ]
            edges = [
                -reach,
                *(s.at_m + side * (s.half_m + PAVEMENT_M) for s in own for side in (-1, 1)),
                reach,
            ]
            spans.append(np.reshape(edges, (-1, 2)))
            self.streets += own
        self.lots = [lot for pair in product(*spans) for lot in _divided(rng, np.transpose(pair))]
        for street in self.streets:
            for channel, half in ((PAVING, street.half_m + PAVEMENT_M), (ASPHALT, street.half_m)):
                ends = np.array([-1e4, 1e4])
                self.lay(channel, street.point(ends, np.array([-half, half]))[:, :2])

    def lay(self, channel: int, box: np.ndarray, weight: np.ndarray | int = 255) -> None:
        (top, left), (bottom, right) = (
            np.rint((box + self.half_m) * TEXELS_PER_M).clip(0, 1e5).astype(int)
        )
        window = np.s_[top:bottom, left:right]
        self.cover[..., channel][window] = weight if isinstance(weight, int) else weight[window]

    def reserve(self, box: np.ndarray, channel: int | None) -> None:
        """Keep a box clear of everything but one kind of cover, or bare earth."""
        self._reserved.append((box, channel))
        self.lots = [part for lot in self.lots for part in _without(lot, box)]

    def is_free(self, points: np.ndarray) -> np.ndarray:
        boxes = np.reshape([box for box, _ in self._reserved], (-1, 2, 2))
        flat = points[:, None, :2]
        is_within: Any = (flat > boxes[:, 0] - 1.5) & (flat < boxes[:, 1] + 1.5)
        return ~is_within.all(axis=2).any(axis=1)

    def stations(self, street: Street, every_m: float, phase: float = 0.0) -> np.ndarray:
        """Distances along a street, leaving out its junctions."""
        along = np.arange(
            -self.half_m[street.axis] + 4 + phase * every_m, self.half_m[street.axis] - 4, every_m
        )
        for other in self.streets:
            if other.axis != street.axis:
                along = along[np.abs(along - other.at_m) > other.half_m + 5]
        return along

    def ground(
        self, rng: Generator, green: np.ndarray, labels: list[int], wetness: float
    ) -> Ground:
        coarse = tuple(side // 4 + 1 for side in self.cover.shape[:2])
        blotches = 0.86 + 0.07 * noise(rng, coarse, 12, 4, 0.75)
        for box, kept in self._reserved:
            for channel in (TURF, PAVING, ASPHALT):
                self.lay(channel, box, 255 * (channel == kept))
        cover = self.cover.copy()
        cover[..., 3] = cv2.resize(as_bytes(blotches), cover.shape[1::-1])
        earth = colour(rng.uniform(25, 42), rng.uniform(0.15, 0.36), rng.uniform(0.45, 0.68))
        slabs = colour(rng.uniform(10, 50), rng.uniform(0.03, 0.18), rng.uniform(0.48, 0.66))
        tar = colour(rng.uniform(200, 280), rng.uniform(0, 0.08), rng.uniform(0.27, 0.52))
        dry = 1 - 0.25 * wetness
        layers = [
            soils.trodden(rng, earth * dry, earth[None], earth),
            soils.turf(rng, green * 0.9, earth[None]),
            soils.concrete(rng, slabs * dry),
            soils.earth(rng, tar * dry, 0.04),
        ]
        for layer, tile_m in zip(layers, tiles := np.array([12.0, 6.5, 9, 10.3]), strict=True):
            layer[..., :3] = cv2.multiply(
                layer[..., :3],
                1 + 0.05 * noise(rng, layer.shape[:2], 1500 / tile_m, 3)[..., None].repeat(3, 2),
                dtype=cv2.CV_8U,
            )
        layers[2][::32, :, :3] -= layers[2][::32, :, :3] // 6
        layers[2][:, ::32, :3] -= layers[2][:, ::32, :3] // 6
        return Ground(
            cover=packed(cover),
            origin=self.terrain.origin.astype(np.float32),
            texels_per_m=TEXELS_PER_M,
            layers=build_atlas(layers, cut_out=False),
            tile_m=tiles.astype(np.float32),
            opacity=np.ones(4, np.float32),
            label=np.array(labels, np.int32),
        )


def _divided(rng: Generator, box: np.ndarray) -> list[np.ndarray]:
    size = box[1] - box[0]
    if size.min() < 8:
        return []
    if size.max() < rng.uniform(26, 42):
        return [box]
    axis = int(size.argmax())
    cuts = box[0, axis] + size[axis] * np.array([0, rng.uniform(0.38, 0.62), 1])
    halves = [box.copy(), box.copy()]
    for half, ends in zip(halves, pairwise(cuts), strict=True):
        half[:, axis] = ends
    return [lot for half in halves for lot in _divided(rng, half)]


def _without(lot: np.ndarray, box: np.ndarray) -> list[np.ndarray]:
    """The parts of a lot, outside a box, that are still worth building on."""
    if (lot[1] <= box[0]).any() or (lot[0] >= box[1]).any():
        return [lot]
    parts, rest = [], lot.copy()
    for axis, side in product((0, 1), (0, 1)):
        parts.append(rest.copy())
        parts[-1][1 - side, axis] = rest[side, axis] = box[side, axis].clip(*lot[:, axis])
    return [part for part in parts if (part[1] - part[0]).min() >= 8]


def stripes(points: np.ndarray, axis: int, length_m: float, width_m: float) -> np.ndarray:
    """Poses that stretch a metre square of paint."""
    poses = upright(points)
    poses[:, axis, axis], poses[:, 1 - axis, 1 - axis] = length_m, width_m
    return poses


def mark_streets(
    rng: Generator, builder: WorldBuilder, plan: Plan, label: int, more: list[np.ndarray]
) -> None:
    """Lane lines and zebra crossings, with any `more` stripes."""
    poses = list(more)
    for street in plan.streets:
        dashes = plan.stations(street, rng.uniform(6, 9))
        for lane in range(1 - street.lanes, street.lanes):
            poses.append(stripes(street.point(dashes, lane * LANE_M), street.axis, 3.0, 0.15))
        for other, side in product(plan.streets, (-1, 1)):
            if other.axis != street.axis and rng.uniform() < 0.45:
                across = np.arange(0.8 - street.half_m, street.half_m - 0.5, 1.0)
                along = np.full(len(across), other.at_m + side * (other.half_m + 2.2))
                poses.append(stripes(street.point(along, across), street.axis, 3.0, 0.5))
    every = np.concatenate([np.empty((0, 3, 4)), *poses])
    every = every[plan.is_free(every[..., 3])]
    paint = block([-0.5, -0.5, 0], [0.5, 0.5, 0.015], [205, 205, 200])
    flat = paint[paint.normal[:, 2] < -0.5]
    builder.place(
        Model("marking", label, [(flat, 1e4)]), every, rng.uniform(0.72, 1.05, (len(every), 1))
    )
