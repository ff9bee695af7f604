"""Which plants a forest has, and where they stand."""

from functools import partial

import cv2
import numpy as np
from numpy.random import Generator

from envs.sim.world import WorldBuilder, upright
from envs.worlds import foliage, undergrowth
from envs.worlds.forest.conditions import Conditions
from envs.worlds.forest.palette import SNOW, Palette
from envs.worlds.forest.trail import TERRAIN_SPACING_M
from envs.worlds.paths import Land
from envs.worlds.planting import Planting, leaf_tints, scatter
from envs.worlds.terrain import lean_with_slope
from envs.worlds.trees import Species, broadleaf, conifer

CLASS_NAMES = ("sky", "forest floor", "trail", "tree", "undergrowth", "stone", "dead wood")
FLOOR, TRAIL, TREE, UNDERGROWTH, STONE, DEAD_WOOD = range(1, 7)


def _plantings(
    rng: Generator, builder: WorldBuilder, conditions: Conditions, palette: Palette
) -> tuple[list[Planting], list[Planting]]:
    """The trees, and everything below them."""
    add = builder.texture
    wood = palette.barks[0]
    is_winter = conditions.season == "snow"
    rough = add(foliage.bark(rng, wood, palette.moss, 0.6))
    smooth = add(foliage.bark(rng, palette.barks[1], palette.moss, 0.15))
    white = add(foliage.birch_bark(rng))
    twigs = add(foliage.bare_branch(rng, wood * 1.15))
    bough = add(foliage.needle_bough(rng, palette.needles, wood))
    rock = add(foliage.bark(rng, palette.stone, SNOW if is_winter else palette.moss, 0.1))
    frond = add(foliage.fern_frond(rng, palette.ferns))
    tuft = add(foliage.grass_tuft(rng, palette.grass))
    rosettes = add(foliage.herb_rosettes(rng, palette.herbs, rng.uniform(0.08, 0.14)))
    sprays, masses, bush = [twigs] * 2, [twigs] * 2, twigs
    if not is_winter:
        sprays = [add(foliage.leafy_branch(rng, green, wood, 0.045)) for green in palette.leaves]
        masses = [add(foliage.leaf_mass(rng, green)) for green in palette.leaves]
        bush = add(foliage.leafy_branch(rng, palette.leaves[1], wood, rng.uniform(0.055, 0.09)))

    density = conditions.density
    girth = rng.uniform(0.75, 1.25)
    bole = 0.2 + 0.25 * density  # crowded trees lose their low branches
    kinds = (
        (conifer, Species("fir", 27, 0.27 * girth, bole + 0.05, 3.6, rough, bough, bough, twigs)),
        (
            conifer,
            Species("spruce", 19, 0.19 * girth, bole - 0.05, 3.0, rough, bough, bough, twigs),
        ),
        (
            broadleaf,
            Species("beech", 20, 0.22 * girth, bole, 4.6, smooth, sprays[0], masses[0], twigs),
        ),
        (
            broadleaf,
            Species("oak", 16, 0.27 * girth, bole, 4.8, rough, sprays[1], masses[1], twigs),
        ),
        (broadleaf, Species("birch", 15, 0.11, bole, 2.8, white, sprays[0], masses[0], twigs)),
    )
    stems = (0.004 + 0.075 * density**1.5) * rng.dirichlet([1.1, 0.7, 0.8, 0.5, 0.25])
    trees = [
        Planting(partial(grow, rng, species, TREE), share, (0.6, 1.25), 1.15, np.inf, 0.5)
        for (grow, species), share in zip(kinds, stems, strict=True)
    ]

    def plenty(typical: float) -> float:
        return float(typical * rng.gamma(2, 0.5))

    young_fir = Species("young fir", 4, 0.04, 0.12, 1.15, rough, bough, bough, twigs)
    sapling = Species("sapling", 5.5, 0.04, 0.3, 1.5, smooth, bush, masses[1], twigs)
    lush = rng.uniform(0.35, 1.5) * (0.1 if is_winter else 1)
    woody = 0.25 + density
    fir, young = partial(conifer, rng, young_fir, TREE), partial(broadleaf, rng, sapling, TREE)
    shrub = partial(undergrowth.shrub, rng, UNDERGROWTH, bush, masses[1])
    thicket = partial(undergrowth.shrub, rng, UNDERGROWTH, twigs, twigs)
    fern = partial(undergrowth.fern, rng, UNDERGROWTH, frond)
    herbs = partial(undergrowth.herbs, rng, UNDERGROWTH, rosettes)
    grass = partial(undergrowth.grass, rng, UNDERGROWTH, tuft)
    stone = partial(undergrowth.stone, rng, STONE, rock)
    log = partial(undergrowth.log, rng, DEAD_WOOD, rough, 0.13)
    stick = partial(undergrowth.log, rng, DEAD_WOOD, smooth, 0.045)
    below = [
        Planting(fir, plenty(0.012) * woody, (0.5, 1.6), 1.5, 50),
        Planting(young, plenty(0.014) * woody, (0.6, 1.6), 1.5, 50),
        Planting(shrub, plenty(0.05) * woody, (0.5, 1.5), 1.0, 45),
        Planting(thicket, plenty(0.06) * woody, (0.7, 2.2), 0.9, 35),
        Planting(fern, plenty(0.45) * lush * density, (0.6, 1.3), 0.6, 24, verge=2),
        Planting(herbs, plenty(0.5) * lush * woody, (0.45, 1.4), 0.45, 22, verge=2.5),
        Planting(grass, plenty(2.2) * lush * (1.05 - density) ** 2, (0.45, 1.3), 0.3, 18, 0.6, 2),
        Planting(stone, plenty(0.008), (0.4, 1.8), 0.7, 35),
        Planting(stone, plenty(0.1), (0.1, 0.3), -9, 8),
        Planting(log, plenty(0.006) * woody, (0.7, 1.8), 2.2, 35),
        Planting(stick, plenty(0.18) * woody, (0.2, 0.7), 0.2, 14),
    ]
    return trees, below


def _sky_share(land: Land, trunks: np.ndarray) -> np.ndarray:
    """On the terrain's grid: how much of the sky the crowns leave."""
    count = np.zeros(land.terrain.z.shape, np.float32)
    cells = np.rint((trunks[:, :2] - land.terrain.origin) / TERRAIN_SPACING_M).astype(int)
    np.add.at(count, tuple(cells.clip(0, np.array(count.shape) - 1).T), 1)
    return 0.5 + 0.5 * np.exp(-7 * cv2.GaussianBlur(count, (0, 0), 1.7))


def plant(
    rng: Generator, builder: WorldBuilder, land: Land, conditions: Conditions, palette: Palette
) -> tuple[np.ndarray, np.ndarray]:
    """Place every plant and prop. Returns the sky's share, and rows of north, east and size."""
    trees, below = _plantings(rng, builder, conditions, palette)
    spots = [scatter(rng, land, planting, conditions.faintness) for planting in trees + below]
    sky = _sky_share(land, np.concatenate([positions for positions, _ in spots[: len(trees)]]))
    feet = []
    for planting, (positions, size) in zip(trees + below, spots, strict=True):
        count, is_tree = len(size), planting in trees
        poses = upright(positions, rng.uniform(0, 2 * np.pi, count), size)
        if is_tree:
            poses[:, :2, 2] = rng.normal(0, 0.025, (count, 2))
        else:
            poses = lean_with_slope(land.terrain, poses)
        tint = leaf_tints(rng, count)
        ambient = land.sample(sky, positions) ** (0.6 if is_tree else 1)
        ambient *= rng.uniform(0.65, 1.1, count)
        for variant in range(min(planting.variants, count)):
            these = slice(variant, None, planting.variants)
            builder.place(planting.grow(), poses[these], tint[these], ambient[these])
        if planting.keep_off_m > 0.4:
            feet.append(np.column_stack([positions[:, :2], size]))
    return sky, np.concatenate(feet)
