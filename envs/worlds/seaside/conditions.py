"""What varies between seaside districts, and the two suites that draw it."""

from typing import Annotated, Self

import numpy as np
from msgspec import Meta
from msgspec.structs import asdict

from envs.settings import Suite
from envs.worlds import district


class Conditions(district.Conditions, frozen=True):
    length_m: Annotated[float, Meta(ge=10, le=900)] = 300.0  # of the route
    lookalikes: Annotated[float, Meta(ge=0, le=10)] = 1.0  # for each landmark
    sensor_drift: Annotated[float, Meta(ge=0, le=10)] = 0.0  # biases, as multiples of the noise

    @classmethod
    def drawn(cls, seed: int, suite: Suite) -> Self:
        drawn = asdict(district.Conditions.drawn(seed, suite)) | {"length_m": 300.0}
        if suite == "hard":
            drawn |= {
                "lookalikes": 2.5,
                "sensor_drift": np.random.default_rng([seed, 4]).uniform(1, 2),
            }
        return cls(**drawn)
