"""Textures of plants. Cut-outs grow from the middle of their bottom edge."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from envs.sim.world import TEXTURE_SIZE as SIZE
from envs.worlds.noise import noise, ramp
from envs.worlds.paint import BLADE, LEAF, ROD, UP, opaque, shades, strokes


class Shoots(NamedTuple):
    """Straight pieces of stem, in shares of the texture's side."""

    start: np.ndarray  # (n, 2)
    angle: np.ndarray  # (n,)
    length: np.ndarray  # (n,)

    def at(self, which: np.ndarray, share: np.ndarray) -> np.ndarray:
        direction = np.column_stack([np.cos(self.angle[which]), np.sin(self.angle[which])])
        return self.start[which] + direction * (self.length[which] * share)[:, None]


def _blank() -> np.ndarray:
    return np.zeros((SIZE, SIZE, 4), np.uint8)


def _stem(length: float) -> Shoots:
    return Shoots(np.array([[0.5, 1.0]]), np.array([UP]), np.array([length]))


def _branch(
    rng: Generator, parents: Shoots, each: int, splay: float, ratio: float, disorder: float = 0.25
) -> Shoots:
    """Side shoots, left and right in turn, that shorten towards their parent's tip."""
    which, order = np.divmod(np.arange(len(parents.angle) * each), each)
    share = np.clip((order + 1.5 + rng.normal(0, disorder * 2, len(which))) / (each + 1), 0.05, 1)
    angle = parents.angle[which] + splay * (order % 2 * 2 - 1) + rng.normal(0, disorder, len(which))
    taper = np.minimum(1.15 - share, 0.6 + 2 * share) * rng.normal(1, disorder, len(which)).clip(
        0.4
    )
    return Shoots(parents.at(which, share), angle, parents.length[which] * ratio * taper)


def _draw(image: np.ndarray, shape: int, shoots: Shoots, width: float, rgb: np.ndarray) -> None:
    strokes(image, shape, shoots.start, shoots.angle, shoots.length, width, rgb)


def leafy_branch(rng: Generator, green: np.ndarray, wood: np.ndarray, leaf: float) -> np.ndarray:
    """`leaf` is a leaf's length as a share of the texture."""
    image, stem = _blank(), _stem(0.82)
    limbs = _branch(rng, stem, 9, 0.75, 0.55)
    twigs = _branch(rng, limbs, 4, 0.7, 0.5)
    for shoots, width in ((stem, 0.014), (limbs, 0.007), (twigs, 0.004)):
        _draw(image, ROD, shoots, width, wood)
    count = int(1.25 / leaf**2)
    which = rng.integers(len(twigs.angle), size=count)
    start = twigs.at(which, rng.uniform(0.2, 1.2, count)) + rng.normal(0, 0.018, (count, 2))
    length = leaf * rng.uniform(0.7, 1.25, count)
    depth = np.linspace(0.65, 1.12, count)[:, None]  # what is painted first lies deepest
    angle = twigs.angle[which] + rng.normal(0, 1, count)
    breadth = length * rng.uniform(0.3, 0.7, count)
    strokes(image, LEAF, start, angle, length, breadth, shades(rng, green, count) * depth)
    return image


def leaf_mass(rng: Generator, green: np.ndarray) -> np.ndarray:
    """A large part of a crown: clumps of small leaves, each lit from above."""
    image, clumps, each = _blank(), 34, 75
    turn = rng.uniform(0, 2 * np.pi, clumps)
    out = 0.38 * np.sqrt(rng.uniform(size=clumps))
    centres = 0.5 + np.column_stack([np.cos(turn), np.sin(turn)]) * out[:, None]
    scatter = rng.normal(0, (0.045, 0.03), (clumps * each, 2))
    light = np.repeat(np.linspace(0.6, 1.1, clumps), each) * (1 - 4 * scatter[:, 1])
    rgb = shades(rng, green, len(scatter)) * light[:, None]
    start = np.repeat(centres, each, axis=0) + scatter
    strokes(image, LEAF, start, rng.uniform(0, 7, len(start)), 0.03, 0.017, rgb)
    return image


def needle_bough(rng: Generator, green: np.ndarray, wood: np.ndarray) -> np.ndarray:
    image, stem = _blank(), _stem(0.95)
    limbs = _branch(rng, stem, 20, 0.95, 0.55, 0.17)
    sprigs = _branch(rng, limbs, 12, 0.7, 0.34, 0.2)
    _draw(image, ROD, stem, 0.014, wood)
    _draw(image, ROD, limbs, 0.012, shades(rng, green, len(limbs.angle)) * 0.7)
    tips = 0.75 + 0.9 * np.abs(sprigs.start[:, :1] - 0.5)
    _draw(image, BLADE, sprigs, 0.022, shades(rng, green, len(tips)) * tips)
    return image


def fern_frond(rng: Generator, green: np.ndarray) -> np.ndarray:
    image, stem = _blank(), _stem(0.98)
    pinnae = _branch(rng, stem, int(rng.integers(36, 56)), 1.35, 0.56, 0.06)
    _draw(image, ROD, stem, 0.025, green[0] * 0.8)
    _draw(image, BLADE, pinnae, 0.042, shades(rng, green[0], len(pinnae.angle), 0.1))
    return image


def bare_branch(rng: Generator, wood: np.ndarray) -> np.ndarray:
    image, stem = _blank(), _stem(0.75)
    limbs = _branch(rng, stem, 8, 0.6, 0.7, 0.3)
    twigs = _branch(rng, limbs, 5, 0.6, 0.55, 0.3)
    for shoots, width in (
        (_branch(rng, twigs, 2, 0.6, 0.7), 0.003),
        (twigs, 0.004),
        (limbs, 0.008),
    ):
        _draw(image, ROD, shoots, width, shades(rng, wood, len(shoots.angle), 0.25))
    _draw(image, ROD, stem, 0.014, wood)
    return image


def grass_tuft(rng: Generator, green: np.ndarray) -> np.ndarray:
    image, count = _blank(), 230
    start = np.column_stack([rng.normal(0.5, 0.17, count).clip(0.1, 0.9), np.ones(count)])
    angle = UP + (start[:, 0] - 0.5) * 0.7 + rng.normal(0, 0.2, count)
    length = rng.beta(2, 3, count) * (1.1 - np.abs(start[:, 0] - 0.5))
    rgb = shades(rng, green, count) * np.linspace(0.7, 1.15, count)[:, None]
    strokes(image, BLADE, start, angle, length, 0.014, rgb)
    image[..., :3] = image[..., :3] * np.linspace(1.8, 0.65, SIZE).clip(0, 1)[:, None, None]
    return image


def herb_rosettes(rng: Generator, green: np.ndarray, leaf: float) -> np.ndarray:
    """Low plants, seen from above."""
    image, plants, each = _blank(), int(0.2 / leaf**2), 5
    centres = np.repeat(rng.normal(0.5, 0.19, (plants, 2)).clip(leaf, 1 - leaf), each, axis=0)
    angle = np.arange(plants * each) * 2 * np.pi / each + rng.normal(0, 0.4, plants * each)
    length = leaf * rng.uniform(0.6, 1.1, len(angle))
    rgb = shades(rng, green, len(angle), 0.2) * np.linspace(0.6, 1.2, len(angle))[:, None]
    strokes(image, LEAF, centres, angle, length, length * 0.6, rgb)
    return image


def bark(rng: Generator, base: np.ndarray, moss: np.ndarray, furrows: float) -> np.ndarray:
    shape = (SIZE, SIZE)
    ridges = np.abs(noise(rng, shape, (60, 14), 3, 0.7))
    light = (
        1 + furrows * (np.minimum(ridges, 1) - 0.65) + 0.13 * noise(rng, shape, (40, 40), 5, 0.8)
    )
    lichen = ramp(noise(rng, shape, (90, 70), 6, 0.8), 0.4, 1.3)[..., None] * rng.uniform(0.2, 0.9)
    return opaque((base + (moss - base) * lichen) * light[..., None])


def birch_bark(rng: Generator) -> np.ndarray:
    scars = ramp(noise(rng, (SIZE, SIZE), (14, 70), 4, 0.7), 0.5, 1.2)
    return opaque(np.array([178.0, 174, 162]) * (1 - 0.72 * scars)[..., None])
