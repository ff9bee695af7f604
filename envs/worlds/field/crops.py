"""What grows on the terraces: crops in rows, weeds on the banks, and trees."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.random import Generator

from envs.sim.render.scene import Model
from envs.sim.render.shapes import UP, cards, directions
from envs.sim.world import TEXTURE_SIZE as SIZE
from envs.sim.world import WorldBuilder, upright
from envs.worlds import foliage, undergrowth
from envs.worlds.field.classes import VEGETATION
from envs.worlds.field.conditions import Conditions
from envs.worlds.field.terraces import Farm
from envs.worlds.paint import BLADE, LEAF, ROD, colour, shades, strokes
from envs.worlds.paint import UP as UPWARDS
from envs.worlds.planting import Planting, leaf_tints, scatter
from envs.worlds.terrain import lean_with_slope
from envs.worlds.trees import Species, broadleaf, conifer

BARE, MEADOW, MAIZE, CABBAGE, VINES, RICE = range(6)  # what a plot is used for
USES = np.array([0.3, 0.12, 0.1, 0.16, 0.17, 0.15])
CROP_RANGE_M = 26.0  # from the road; further plots are only green


@dataclass(frozen=True)
class Crop:
    grow: Callable[[], Model]
    spacing_m: tuple[float, float]  # between rows, and along one
    size: float


def _maize_plant(rng: Generator, green: np.ndarray) -> np.ndarray:
    """Long leaves that arch away from one stalk."""
    image, count = np.zeros((SIZE, SIZE, 4), np.uint8), 12
    strokes(image, ROD, np.array([[0.5, 1.0]]), UPWARDS, 0.95, 0.022, green[0])
    start = np.column_stack([np.full(count, 0.5), np.linspace(0.92, 0.25, count)])
    side, rgb = np.arange(count) % 2 * 2 - 1, shades(rng, green, count)
    splay = rng.uniform(0.3, 0.7, count)
    for shape, bend, width in ((ROD, 0, 0.035), (ROD, 0.55, 0.05), (BLADE, 1.3, 0.042)):
        angle = UPWARDS + side * (splay + bend)
        strokes(image, shape, start, angle, 0.16, width, rgb)
        start = start + 0.15 * np.column_stack([np.cos(angle), np.sin(angle)])
    return image


def _broad_leaf(rng: Generator, green: np.ndarray) -> np.ndarray:
    image, foot = np.zeros((SIZE, SIZE, 4), np.uint8), np.array([[0.5, 1.0]])
    strokes(image, LEAF, foot, UPWARDS, 0.97, 0.85, green[0] * 1.1)
    veins = foot - np.outer(np.linspace(0.1, 0.6, 10), [0, 1])
    splay = (np.arange(10) % 2 * 2 - 1) * rng.uniform(0.5, 0.8, 10)
    strokes(image, BLADE, veins, UPWARDS + splay, 0.3, 0.015, green[0] * 1.4)
    strokes(image, BLADE, foot, UPWARDS, 0.85, 0.05, green[0] * 1.5)
    return image


def _stalks(rng: Generator, name: str, texture: int, width: float) -> Model:
    """Crossed upright cards, a metre tall."""
    reach = directions(np.arange(3) * 2.1 + rng.uniform(0, 7), rng.normal(1.45, 0.04, 3))
    mesh = cards(-0.02 * UP + 0 * reach, reach, width, 0, texture, rng.uniform(0.75, 1, 3))
    return Model(name, VEGETATION, [(mesh, 8.0), (mesh[:2], 30.0)])


def _cabbage(rng: Generator, leaf: int) -> Model:
    count = 9
    reach = directions(np.arange(count) * 2.4, np.linspace(1.25, 0.35, count))
    mesh = cards(0 * reach, reach, 0.8, rng.normal(0, 0.2, count), leaf, rng.uniform(0.6, 1, count))
    return Model("cabbage", VEGETATION, [(mesh, 22.0), (mesh[::2], 70.0)])


def _sow(rng: Generator, farm: Farm, uses: np.ndarray, use: int, crop: Crop) -> np.ndarray:
    """Positions in rows. Each plot has rows in one of four directions."""
    land, found = farm.land, []
    terrain = land.terrain
    for direction in range(4):
        is_sown = (uses == use) & (farm.plot % 4 == direction) & (land.remoteness < CROP_RANGE_M)
        cells = np.argwhere(is_sown) * terrain.spacing_m + terrain.origin
        angle = direction * np.pi / 4 + 0.3
        axes = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
        within = np.indices((4, 4)).reshape(2, -1).T / 4 - 0.375
        lattice = np.rint((cells[:, None] + within).reshape(-1, 2) @ axes.T / crop.spacing_m)
        knots = np.unique(lattice[:, 0] + 1j * lattice[:, 1])
        found.append(np.column_stack([knots.real, knots.imag]) * crop.spacing_m @ axes)
    spots = np.concatenate(found)
    spots += rng.normal(0, 0.035, spots.shape)
    return np.column_stack([spots, terrain.below(spots)])


def _weeds_on_edges(rng: Generator, farm: Farm, overgrowth: float) -> np.ndarray:
    """Rooted by the road's edges, in clumps, and leaning over them."""
    route = farm.land.route
    clumps = int((route.length_m + 60) * (0.25 + 2.2 * overgrowth))
    along = rng.uniform(-15, route.length_m + 45, clumps).repeat(3) + rng.normal(
        0, 0.18, 3 * clumps
    )
    inwards = overgrowth * rng.uniform(0, 0.3, 3 * clumps)
    side = rng.choice([-1, 1], clumps).repeat(3)
    spots = route.beside(along, side * (route.width_at(along) / 2 + 0.17 - inwards))
    return np.column_stack([spots[:, :2], farm.land.terrain.below(spots)])


def plant(
    rng: Generator, builder: WorldBuilder, farm: Farm, conditions: Conditions, green: np.ndarray
) -> np.ndarray:
    """Place every plant. Returns, on the terrain's grid, where the ground is green."""
    add, land = builder.texture, farm.land
    wood = colour(rng.uniform(15, 40), rng.uniform(0.1, 0.3), rng.uniform(0.26, 0.4))
    straw = colour(50, 0.42, 0.58)
    bark = add(foliage.bark(rng, wood, green[0, 0], 0.5))
    spray = add(foliage.leafy_branch(rng, green[0], wood, 0.06))
    mass = add(foliage.leaf_mass(rng, green[0] * 0.9))
    bough = add(foliage.needle_bough(rng, green[1] * 0.7, wood))
    tuft = add(foliage.grass_tuft(rng, np.vstack([green[2], straw])))
    rosettes = add(foliage.herb_rosettes(rng, green[3], rng.uniform(0.1, 0.16)))
    maize = add(_maize_plant(rng, green[4]))
    leaf = add(_broad_leaf(rng, green[1] * [1, 1.05, 1.25]))
    paddy = add(foliage.grass_tuft(rng, green[4] * 1.15 if rng.uniform() < 0.7 else straw))
    herbs = partial(undergrowth.herbs, rng, VEGETATION, rosettes)
    grass = partial(undergrowth.grass, rng, VEGETATION, tuft)

    def place(grow: Callable[[], Model], positions: np.ndarray, size: np.ndarray) -> None:
        is_free = ~land.sample(farm.is_taken, positions)
        positions, size = positions[is_free], size[is_free]
        poses = upright(positions, rng.uniform(0, 7, len(size)), size)
        for some in filter(len, (poses[::2], poses[1::2])):
            model = grow()
            some = some if model.capsules is not None else lean_with_slope(land.terrain, some)
            builder.place(
                model, some, leaf_tints(rng, len(some)), rng.uniform(0.75, 1.1, len(some))
            )

    uses = rng.choice(len(USES), farm.plot.max() + 1, p=USES)[farm.plot]
    uses[farm.plot < 0] = MEADOW
    crops = {
        MAIZE: Crop(
            partial(_stalks, rng, "maize", maize, 0.75), (0.8, 0.45), rng.uniform(0.8, 1.9)
        ),
        CABBAGE: Crop(partial(_cabbage, rng, leaf), (0.7, 0.5), rng.uniform(0.2, 0.34)),
        VINES: Crop(herbs, (0.8, 0.55), rng.uniform(0.6, 0.9)),
        RICE: Crop(partial(_stalks, rng, "rice", paddy, 1.0), (0.45, 0.4), rng.uniform(0.5, 0.9)),
    }
    for use, crop in crops.items():
        spots = _sow(rng, farm, uses, use, crop)
        # A plant reaches about 0.4 of its size sideways, so the nearest overhang the road.
        needed = crop.size * (0.4 - 0.2 * conditions.overgrowth)
        spots = spots[land.sample(land.clearance, spots) > needed]
        place(crop.grow, spots, crop.size * rng.uniform(0.8, 1.15, len(spots)))

    camphor = Species("camphor", 9, 0.14, 0.33, 3.0, bark, spray, mass, spray)
    citrus = Species("citrus", 4, 0.07, 0.25, 1.7, bark, spray, mass, spray)
    cypress = Species("cypress", 9, 0.1, 0.12, 1.5, bark, bough, bough, bough)
    wild = (
        Planting(
            partial(broadleaf, rng, camphor, VEGETATION), 0.0025, (0.6, 1.3), 1.3, np.inf, verge=9
        ),
        Planting(partial(broadleaf, rng, citrus, VEGETATION), 0.005, (0.7, 1.2), 2.2, 45),
        Planting(partial(conifer, rng, cypress, VEGETATION), 0.001, (0.7, 1.3), 2.2, np.inf),
        Planting(
            partial(undergrowth.shrub, rng, VEGETATION, spray, mass), 0.025, (0.5, 1.2), 1.6, 40
        ),
        Planting(herbs, 0.7, (0.35, 0.9), 0.65, 16),
        Planting(grass, 2.4, (0.4, 1.1), 0.6, 14, 0.6),
    )
    for planting in wild:
        spots, size = scatter(rng, land, planting, 0.0)
        is_wild = land.sample(uses, spots) == MEADOW
        place(planting.grow, spots[is_wild], size[is_wild])
    spots = _weeds_on_edges(rng, farm, conditions.overgrowth)
    size = rng.uniform(0.25, 0.45 + 0.3 * conditions.overgrowth, len(spots))
    place(herbs, spots[::2], size[::2])
    place(grass, spots[1::2], size[1::2])
    return (uses == MEADOW) | (uses == RICE) | ((uses != BARE) & (land.remoteness >= CROP_RANGE_M))
