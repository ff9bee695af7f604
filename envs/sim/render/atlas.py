"""Square textures with their mip levels, in one flat array of packed RGBA texels."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from envs.sim.jit import inlined
from envs.sim.lanes import Lanes, maximum, minimum

SMALLEST_LEVEL = 2  # 4×4: below it a cut-out has no shape left


class Atlas(NamedTuple):
    texels: np.ndarray  # (textures, chain), int32; levels run from 1×1 up to the full size
    top_level: int  # log2 of the full size


def packed(image: np.ndarray) -> np.ndarray:
    """An (h, w, 4) uint8 image as (h, w) int32."""
    return np.ascontiguousarray(image).view(np.int32)[..., 0]


def mip_levels(image: np.ndarray, cut_out: bool) -> list[np.ndarray]:
    """Halve an RGBA texture down to one texel, smallest first.

    A cut-out keeps its coverage at every level, or foliage would thin out with distance.
    """
    levels = [image]
    coverage = np.count_nonzero(image[..., 3] > 127) / image[..., 3].size
    cut_out = cut_out and bool(coverage < 1)
    blurred = cv2.cvtColor(image, cv2.COLOR_RGBA2mRGBA) if cut_out else image
    while len(blurred) > 1:
        blurred = cv2.resize(blurred, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        level = blurred
        if cut_out:
            level = cv2.cvtColor(blurred, cv2.COLOR_mRGBA2RGBA)
            alpha = blurred[..., 3]
            kept = max(round(coverage * alpha.size), 1)
            threshold = max(np.sort(alpha, axis=None, kind="stable")[-kept], 1)
            level[..., 3] = (alpha >= threshold) * np.uint8(255)
        levels.append(level)
    return levels[::-1]


def texture_levels(atlas: Atlas, texture: int) -> list[np.ndarray]:
    """A texture's RGBA mip levels, largest first."""
    sides = 2 ** np.arange(atlas.top_level + 1)
    levels = np.split(atlas.texels[texture], np.cumsum(sides**2)[:-1])
    return [
        level.view(np.uint8).reshape(side, side, 4)
        for level, side in zip(levels[::-1], sides[::-1], strict=True)
    ]


def opaque_outline(image: np.ndarray) -> np.ndarray:
    """The corners of a convex polygon round a texture's opaque texels, as (n, 2) from 0 to 1."""
    contours, _ = cv2.findContours(
        (image[..., 3] > 127).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )
    hull = cv2.convexHull(np.concatenate(contours))
    return (hull + np.array([[0, 0], [0, 1], [1, 0], [1, 1]])).reshape(-1, 2) / len(image)


def build_atlas(images: Sequence[np.ndarray], cut_out: bool) -> Atlas:
    """From RGBA uint8 images of one size, a power of two."""
    chains = [
        np.concatenate([packed(level).ravel() for level in mip_levels(image, cut_out)])
        for image in images
    ]
    return Atlas(np.stack(chains), len(images[0]).bit_length() - 1)


@inlined
def fit_level(atlas: Atlas, level: Lanes) -> Lanes:
    return minimum(maximum(level, SMALLEST_LEVEL), atlas.top_level)


@inlined
def level_start(level: Lanes) -> Lanes:
    """Where the level of side 2**level starts in a chain: 1 + 4 + 16 + ..."""
    return ((1 << (level + level)) - 1) & 0x55555555


@inlined
def texel_index(u: Lanes, v: Lanes, level: Lanes) -> Lanes:
    """Whole texel coordinates wrap, so any values give an index inside the level."""
    wrap = (1 << level) - 1
    return ((v & wrap) << level) + (u & wrap)
