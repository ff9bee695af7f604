"""Every segmentation network that Skyloop can train, and its recipe in each profile."""

from typing import Literal

from msgspec import Struct

from perception.training.recipe import Profile, Recipe

COMPACT_STEPS, ABLATION_STEPS = 6000, 1200  # before any context module
PYRAMID_STEPS = 7000
PAPER_STEPS, PAPER_CONTEXT_STEPS = 20_000, 4000
SIMPLE_IMAGES = 500  # stage one's


class Design(Struct, frozen=True):
    network: Literal["fcn8s", "front_end", "pyramid"]
    context: Literal["basic", "large"] | None = None

    def size(self, profile: Profile) -> tuple[int, int]:
        if profile == "paper":
            return 512, 512
        return (384, 224) if self.network == "pyramid" else (320, 192)

    def stages(self, profile: Profile, steps: int | None, seed: int) -> dict[str, Recipe]:
        """The simple images and the whole set share `steps`. A context module adds more."""
        is_paper = profile == "paper" and self.network != "pyramid"
        usual = PYRAMID_STEPS if self.network == "pyramid" else COMPACT_STEPS
        total = steps or (PAPER_STEPS if is_paper else usual)

        def stage(count: int, paper_rate: float, rate: float, final_rate: float = 1e-5) -> Recipe:
            if is_paper:
                return Recipe(max(count, 1), 14, "momentum", paper_rate, paper_rate, seed)
            return Recipe(max(count, 1), 8, "adamw", rate, final_rate, seed)

        if self.network == "pyramid":
            return {"all": stage(total, 0, 4e-3)}
        stages = {
            "simple": stage(total // 20, 1e-4, 3e-3, 3e-3),
            "all": stage(total - total // 20, 1e-5, 3e-3),
        }
        more = total * PAPER_CONTEXT_STEPS // PAPER_STEPS
        return stages | ({"context": stage(more, 1e-5, 1e-3)} if self.context else {})


DESIGNS = {
    "large": Design("front_end", "large"),
    "best": Design("pyramid"),
    "fcn8s": Design("fcn8s"),
    "front_end": Design("front_end"),
    "basic": Design("front_end", "basic"),
}
