"""Weather that the hard suites share."""

from typing import Any

from numpy.random import Generator

Span = tuple[float, float]


def dusk(rng: Generator, sun_elevation_deg: Span, cloud: float = 0.3) -> dict[str, Any]:
    return {
        "dusk": rng.uniform(0.7, 1),
        "sun_elevation_deg": rng.uniform(*sun_elevation_deg),
        "cloud": cloud,
    }


def fog(rng: Generator, visibility_m: Span) -> dict[str, Any]:
    return {"visibility_m": rng.uniform(*visibility_m), "cloud": 1.0}


def rain(rng: Generator, visibility_m: Span) -> dict[str, Any]:
    return {"rain": rng.uniform(0.5, 1)} | fog(rng, visibility_m)
