"""What a detector is made of, and how it is trained in each profile."""

from typing import Literal

from msgspec import Struct

from perception.training.recipe import Profile, Recipe

THIRDS = (1.0, 2 ** (1 / 3), 2 ** (2 / 3))


class Design(Struct, frozen=True):
    head: Literal["retina", "ssd", "yolo", "rcnn"]
    backbone: Literal["resnet", "vgg16", "darknet", "gabor_darknet", "resnet101", "inception"] = (
        "resnet"
    )
    anchor_px: float = 32.0  # at the finest level; it doubles at each of the next
    ratios: tuple[float, ...] = (0.5, 1.0, 2.0)  # of height to width
    scales: tuple[float, ...] = THIRDS
    positive_iou: float = 0.5
    negative_iou: float = 0.4
    has_pyramid: bool = True
    stage_ious: tuple[float, ...] = (0.5,)  # one for each of an R-CNN's heads
    has_inception: bool = True  # these two are switches of the inception backbone
    has_crelu: bool = True
    has_gabor: bool = False  # in the backbone
    darknet_width: int = 16  # of the compact gabor_darknet's first layer
    prior_iou: float = 1.0  # YOLO's priors that fit this well answer for a box, beside the best one
    class_iou: float | None = None  # if given, YOLO's priors that fit this well learn the class too


class Course(Struct, frozen=True):
    """How a scenario's detectors are trained."""

    compact_steps: int
    crop_px: int = 192
    batch: int = 12
    paper_steps: int = 60_000
    validations: int = 8
    scales: tuple[float, ...] = (0.75, 1.0, 1.25)
    turn_deg: float = 5.0
    grain: int = (
        0  # the most noise to add, in levels; JPEG takes away the coloured part of a sensor's
    )
    is_overhead: bool = False  # so an image may be turned upside down too

    def crop(self, profile: Profile) -> int:
        return 512 if profile == "paper" else self.crop_px

    def recipe(self, profile: Profile, steps: int | None, seed: int) -> Recipe:
        if profile == "paper":
            return Recipe(
                steps or self.paper_steps, 16, "momentum", 1e-2, 1e-4, seed, self.validations
            )
        return Recipe(
            steps or self.compact_steps, self.batch, "muon", 5e-3, 1e-5, seed, self.validations
        )
