"""A forest's colours. They vary by world, so that no model can pass by memorising one."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from envs.worlds.forest.conditions import Conditions
from envs.worlds.paint import colour

SNOW = np.array([218.0, 222, 230])


@dataclass(frozen=True)
class Palette:
    """RGB from 0 to 255. Those with several rows are mixed leaf by leaf."""

    leaves: np.ndarray  # (2 species, 3, 3)
    needles: np.ndarray  # (3, 3)
    herbs: np.ndarray  # (3, 3)
    ferns: np.ndarray  # (3, 3)
    grass: np.ndarray  # (3, 3)
    litter: np.ndarray  # (3, 3)
    barks: np.ndarray  # (2, 3)
    moss: np.ndarray
    soil: np.ndarray
    trail: np.ndarray
    stone: np.ndarray


def draw_palette(rng: Generator, conditions: Conditions) -> Palette:
    hue, vividness = rng.uniform(72, 104), rng.uniform(0.55, 1.0)

    def family(
        hue_deg: float, saturation: float, value: float, scatter_deg: float = 8
    ) -> np.ndarray:
        hues = hue_deg + rng.normal(0, scatter_deg / 2) + rng.normal(0, scatter_deg, 3)
        value *= rng.uniform(0.87, 1.13)
        return np.array([colour(each, min(saturation * vividness, 0.9), value) for each in hues])

    leaves = np.array([family(hue - 6, 0.55, 0.5), family(hue + 3, 0.5, 0.44)])
    needles = family(hue + 8, 0.4, 0.36)
    herbs = family(hue + 10, 0.42, 0.48, 12)
    ferns = family(hue, 0.52, 0.48)
    grass = family(hue - rng.uniform(5, 30), 0.5, 0.48)
    litter = family(rng.uniform(18, 38), rng.uniform(0.22, 0.45), rng.uniform(0.34, 0.5), 5)
    if conditions.season == "autumn":
        leaves = np.array([family(rng.uniform(25, 55), 0.68, 0.6), family(52, 0.58, 0.5, 20)])
        litter = family(rng.uniform(20, 36), rng.uniform(0.42, 0.65), rng.uniform(0.44, 0.58), 6)
        ferns = family(rng.uniform(30, 90), 0.5, 0.46)
        grass = family(58, 0.42, 0.5)
        herbs = family(hue - 15, 0.45, 0.44, 18)
    if conditions.season == "snow":
        needles[0] = SNOW * 0.85
        grass, ferns = family(42, 0.35, 0.5), family(28, 0.45, 0.38)
    earths = (
        (rng.uniform(5, 30), rng.uniform(0.12, 0.28), rng.uniform(0.36, 0.5)),  # humus
        (rng.uniform(22, 36), rng.uniform(0.2, 0.38), rng.uniform(0.4, 0.58)),  # loam
        (rng.uniform(15, 50), rng.uniform(0.04, 0.2), rng.uniform(0.4, 0.58)),  # gravel
        (rng.uniform(18, 34), rng.uniform(0.12, 0.3), rng.uniform(0.28, 0.38)),  # mud
    )
    trail = colour(*earths[rng.choice(4, p=[0.35, 0.3, 0.22, 0.13])]) * (1 - 0.2 * conditions.rain)
    barks = np.array([
        colour(rng.uniform(15, 40), rng.uniform(0.06, 0.27), rng.uniform(0.28, 0.42)),
        colour(rng.uniform(25, 60), rng.uniform(0.05, 0.22), rng.uniform(0.33, 0.52)),
    ])  # fmt: skip
    return Palette(
        leaves=leaves,
        needles=needles,
        herbs=herbs,
        ferns=ferns,
        grass=grass,
        litter=litter,
        barks=barks,
        moss=colour(rng.uniform(65, 110), rng.uniform(0.12, 0.4), rng.uniform(0.34, 0.46)),
        soil=litter[0] * 0.7,
        trail=trail,
        stone=colour(rng.uniform(20, 60), rng.uniform(0.03, 0.15), rng.uniform(0.42, 0.58)),
    )
