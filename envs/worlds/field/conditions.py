"""What varies between fields, and the two suites that draw it."""

from typing import Annotated, Any, Literal, Self

import numpy as np
from msgspec import Meta, Struct

from envs.backend import Share
from envs.settings import Suite
from envs.worlds.troubles import dusk, rain

ROADS = ("plain", "obstacles", "weedy")
PerHundred = Annotated[float, Meta(ge=0, le=6)]


class Conditions(Struct, frozen=True, forbid_unknown_fields=True):
    road: Literal["plain", "obstacles", "weedy"]  # the last has water stains too
    road_width_m: Annotated[float, Meta(ge=0.8, le=1.2)]
    bend_radius_m: Annotated[float, Meta(ge=2.5, le=1000)]  # of the tightest bends
    slope: Annotated[float, Meta(ge=0, le=0.35)]  # of the hills, and at most of the road
    junctions: PerHundred  # for each 100 m
    crossings: PerHundred  # people, animals and carts on the road, for each 100 m
    overgrowth: Share  # how far weeds reach over the edges
    mud: Share
    sun_elevation_deg: Annotated[float, Meta(ge=10, le=90)]
    cloud: Share  # from 0.9, overcast
    dusk: Share
    rain: Share
    visibility_m: Annotated[float, Meta(ge=5, le=100_000)]
    shadows: bool = True
    length_m: Annotated[float, Meta(ge=5, le=2000)] = 100.0

    @classmethod
    def drawn(cls, seed: int, suite: Suite) -> Self:
        """The three kinds of road take turns."""
        rng = np.random.default_rng([seed, 0])
        road = ROADS[seed % 3]
        drawn: dict[str, Any] = {
            "road": road,
            "road_width_m": rng.uniform(0.8, 1.2),
            "bend_radius_m": rng.uniform(4.5, 8),
            "slope": rng.uniform(0.1, 0.2),
            "junctions": 0.0,
            "crossings": 3.0,
            "overgrowth": rng.uniform(0.25, 0.4) if road == "weedy" else rng.uniform(0.05, 0.15),
            "mud": 0.0,
            "sun_elevation_deg": rng.uniform(25, 70),
            "cloud": 1.0 if rng.uniform() < 0.25 else rng.uniform(0, 0.55),
            "dusk": 0.0,
            "rain": 0.0,
            "visibility_m": rng.uniform(400, 1200),
        }
        if suite == "hard":
            troubles = [
                dusk(rng, (10, 16)),
                rain(rng, (80, 200)),
                {"mud": rng.uniform(0.6, 1)},
                {"overgrowth": rng.uniform(0.75, 1)},
            ]
            drawn |= {
                "road_width_m": rng.uniform(0.8, 1.0),
                "bend_radius_m": rng.uniform(3, 4.5),
                "slope": rng.uniform(0.18, 0.28),
                "junctions": rng.uniform(2, 4),
                "crossings": 5.0,
                "overgrowth": rng.uniform(0.35, 0.6),
                "mud": rng.uniform(0.1, 0.4),
            } | troubles[seed % len(troubles)]
        return cls(**drawn)
