"""What varies between forests, and the two suites that draw it."""

from typing import Annotated, Any, Literal, Self

import numpy as np
from msgspec import Meta, Struct

from envs.backend import Share
from envs.settings import Suite


class Conditions(Struct, frozen=True, forbid_unknown_fields=True):
    density: Share  # 0 is a meadow with a few trees, 1 a closed stand
    trail_width_m: Annotated[float, Meta(ge=0.8, le=2.5)]
    faintness: Share  # how far litter and plants have taken the trail back
    bend_radius_m: Annotated[float, Meta(ge=3, le=1000)]  # of the tightest bends
    forks: Annotated[float, Meta(ge=0, le=10)]  # side paths for each 100 m
    slope: Annotated[float, Meta(ge=0, le=0.4)]  # typical gradient
    season: Literal["summer", "autumn", "snow"]
    sun_elevation_deg: Annotated[float, Meta(ge=10, le=90)]
    cloud: Share  # from 0.9, overcast
    shade: Share  # skylight that the canopy takes away
    visibility_m: Annotated[float, Meta(ge=5, le=100_000)]
    rain: Share  # falls as snow in that season
    wind_mps: Annotated[float, Meta(ge=0, le=20)]  # gusts add half as much again
    length_m: Annotated[float, Meta(ge=5, le=5000)] = 200.0

    @classmethod
    def drawn(cls, seed: int, suite: Suite) -> Self:
        """Even seeds are dense stands, and odd seeds sparse."""
        rng = np.random.default_rng([seed, 0])
        drawn: dict[str, Any] = {
            "density": rng.uniform(0.05, 0.35) if seed % 2 else rng.uniform(0.6, 1),
            "trail_width_m": rng.uniform(1.0, 2.5),
            "faintness": rng.uniform(0, 0.25),
            "bend_radius_m": rng.uniform(7, 12),
            "forks": 0.0,
            "slope": rng.uniform(0.03, 0.16),
            "season": "autumn" if rng.uniform() < 0.25 else "summer",
            "sun_elevation_deg": rng.uniform(25, 65),
            "cloud": 1.0 if rng.uniform() < 0.45 else rng.uniform(0, 0.7),
            "shade": 0.0,
            "visibility_m": rng.uniform(350, 1500),
            "rain": 0.0,
            "wind_mps": rng.uniform(0, 1),
        }
        if suite == "hard":
            weathers: list[dict[str, Any]] = [
                {
                    "shade": rng.uniform(0.6, 0.9),
                    "cloud": 0.1,
                    "sun_elevation_deg": rng.uniform(15, 45),
                },
                {"visibility_m": rng.uniform(18, 45), "cloud": 1.0},
                {
                    "season": "snow",
                    "rain": rng.uniform(0, 0.7),
                    "visibility_m": rng.uniform(80, 400),
                },
                {"rain": rng.uniform(0.5, 1), "cloud": 1.0, "visibility_m": rng.uniform(60, 150)},
                {"season": "autumn", "cloud": 0.2, "sun_elevation_deg": rng.uniform(12, 25)},
            ]
            drawn |= weathers[seed // 2 % len(weathers)] | {
                "trail_width_m": rng.uniform(0.8, 1.5),
                "faintness": rng.uniform(0.45, 0.8),
                "bend_radius_m": rng.uniform(4.5, 7),
                "forks": rng.uniform(1, 2.5),
                "slope": rng.uniform(0.08, 0.22),
                "wind_mps": rng.uniform(2, 5),
            }
        return cls(**drawn)
