"""What varies between airspaces, and the two suites that draw it."""

from typing import Annotated, Any, Self

import numpy as np
from msgspec import Meta, Struct

from envs.backend import Share
from envs.settings import Suite
from envs.worlds.troubles import dusk, fog, rain


class Conditions(Struct, frozen=True, forbid_unknown_fields=True):
    woods: Share  # of the land
    sun_elevation_deg: Annotated[float, Meta(ge=5, le=90)]
    cloud: Share  # from 0.9, overcast
    dusk: Share
    rain: Share
    visibility_m: Annotated[float, Meta(ge=5, le=100_000)]
    wind_mps: Annotated[float, Meta(ge=0, le=20)]
    birds: Annotated[int, Meta(ge=0, le=40)]
    agility: Annotated[float, Meta(ge=0, le=3)]  # of the tanker's manoeuvres
    aircraft: Annotated[int, Meta(ge=0, le=60)] = 3  # of each kind; a flight uses the first

    @classmethod
    def drawn(cls, seed: int, suite: Suite) -> Self:
        rng = np.random.default_rng([seed, 0])
        drawn: dict[str, Any] = {
            "woods": rng.uniform(0.15, 0.5),
            "sun_elevation_deg": rng.uniform(20, 70),
            "cloud": 1.0 if rng.uniform() < 0.25 else rng.uniform(0, 0.7),
            "dusk": 0.0,
            "rain": 0.0,
            "visibility_m": rng.uniform(1500, 5000),
            "wind_mps": rng.uniform(0, 2),
            "birds": 6,
            "agility": 1.0,
        }
        if suite == "hard":
            troubles = [dusk(rng, (6, 15)), rain(rng, (200, 400)), fog(rng, (60, 120))]
            drawn |= {"wind_mps": rng.uniform(3, 5), "birds": 18, "agility": 2.0}
            drawn |= troubles[seed % len(troubles)]
        return cls(**drawn)
