"""Every trail network that Skyloop can train, by name, and its recipe in each profile."""

import math
from typing import Literal

from msgspec import Struct

from perception.trail.features import FEATURES
from perception.training.recipe import Profile, Recipe

COMPACT_STEPS = 3500  # every row of Tables 1 to 3
LINE_FINDER_STEPS = 9000


class Design(Struct, frozen=True):
    network: Literal["column", "dnn", "trailnet", "vgg16", "resnet18", "line_finder"]
    inputs: tuple[str, ...] = ("rgb",)  # one network is trained on each, and their outputs fused

    @property
    def finds_line(self) -> bool:
        return self.network == "line_finder"

    def width(self, profile: Profile) -> int:
        if self.network == "dnn":
            return 32  # small enough as published
        # VGG-16 does seven times a ResNet's work, so it narrows further to fit the same budget.
        return 64 if profile == "paper" else 8 if self.network == "vgg16" else 16

    def size(self, profile: Profile) -> tuple[int, int]:
        if self.network == "dnn":
            return 101, 101
        return (320, 180) if profile == "paper" else (128, 72)

    def recipe(self, profile: Profile, images: int, steps: int | None, seed: int) -> Recipe:
        if profile == "paper":
            return Recipe(steps or math.ceil(20 * images / 128), 128, "nesterov", 1e-3, 1e-5, seed)
        # Without batch normalisation, a network needs smaller steps.
        rate = {"dnn": 1e-3, "trailnet": 1e-3, "vgg16": 5e-4}.get(self.network, 2e-3)
        usual = LINE_FINDER_STEPS if self.finds_line else COMPACT_STEPS
        return Recipe(steps or usual, 32, "adamw", rate, 1e-5, seed)


DESIGNS = {
    "2cdnn": Design("column", ("rgb", "equalised_edges")),
    "best": Design("line_finder"),
    "dnn": Design("dnn"),
    "trailnet": Design("trailnet"),
    "vgg16": Design("vgg16"),
    "resnet18": Design("resnet18"),
    **{feature: Design("column", (feature,)) for feature in FEATURES},
}
