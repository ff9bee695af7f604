"""What varies between airspaces, and the two suites that draw it."""

from typing import Annotated, Any, Self

import numpy as np
from msgspec import Meta, Struct

from envs.backend import Share
from envs.settings import Suite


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
    aircraft: bool = True  # without them, the sky is empty but for the birds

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
            troubles: list[dict[str, Any]] = [
                {
                    "dusk": rng.uniform(0.7, 1),
                    "sun_elevation_deg": rng.uniform(6, 15),
                    "cloud": 0.3,
                },
                {"rain": rng.uniform(0.5, 1), "cloud": 1.0, "visibility_m": rng.uniform(200, 400)},
                {"visibility_m": rng.uniform(60, 120), "cloud": 1.0},
            ]
            drawn |= {"wind_mps": rng.uniform(3, 5), "birds": 18, "agility": 2.0} | troubles[
                seed % 3
            ]
        return cls(**drawn)
