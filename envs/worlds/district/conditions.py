"""What varies between districts, and the two suites that draw it."""

from typing import Annotated, Any, Self

import numpy as np
from msgspec import Meta, Struct

from envs.backend import Share
from envs.settings import Suite
from envs.worlds.troubles import dusk, fog, rain


class Conditions(Struct, frozen=True, forbid_unknown_fields=True):
    crowding: Share  # of vehicles and people
    trees: Share
    bare: Share  # of the lots that are open earth, with little to register on
    sun_elevation_deg: Annotated[float, Meta(ge=10, le=90)]
    cloud: Share  # from 0.9, overcast
    dusk: Share
    rain: Share
    visibility_m: Annotated[float, Meta(ge=5, le=100_000)]
    wind_mps: Annotated[float, Meta(ge=0, le=20)]
    length_m: Annotated[float, Meta(ge=10, le=600)] = 120.0  # of the patrol
    breadth_m: Annotated[float, Meta(ge=20, le=700)] = 110.0  # at least; a wide team adds to it

    @classmethod
    def drawn(cls, seed: int, suite: Suite) -> Self:
        """Even seeds are crowded, and odd seeds sparse."""
        rng = np.random.default_rng([seed, 0])
        drawn: dict[str, Any] = {
            "crowding": rng.uniform(0.15, 0.35) if seed % 2 else rng.uniform(0.6, 0.95),
            "trees": rng.uniform(0.3, 0.7),
            "bare": 0.12,
            "sun_elevation_deg": rng.uniform(25, 70),
            "cloud": 1.0 if rng.uniform() < 0.3 else rng.uniform(0, 0.55),
            "dusk": 0.0,
            "rain": 0.0,
            "visibility_m": rng.uniform(500, 2500),
            "wind_mps": rng.uniform(0, 1.5),
        }
        if suite == "hard":
            troubles = [
                dusk(rng, (10, 18), cloud=0.2),
                rain(rng, (120, 250)),
                fog(rng, (50, 80)),
                {"bare": 0.8, "trees": 0.15},
            ]
            drawn |= {"trees": rng.uniform(0.8, 1), "wind_mps": rng.uniform(3, 6)}
            drawn |= troubles[seed // 2 % len(troubles)]
        return cls(**drawn)
