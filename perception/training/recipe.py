"""How a network is trained. Free of torch, so that a run can name what it needs."""

from typing import Literal

from msgspec import Struct

Profile = Literal["compact", "paper"]


class Recipe(Struct, frozen=True):
    steps: int
    batch: int
    optimiser: Literal["adamw", "muon", "nesterov", "momentum"]
    learning_rate: float
    final_learning_rate: float
    seed: int = 0
    validations: int = 8
