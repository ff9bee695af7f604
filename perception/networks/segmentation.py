"""FCN-8s, the dilated front end with its context modules, and our own pyramid."""

from itertools import pairwise
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from perception.networks.layers import Residual, convolution, enlarged, imagenet_weights
from perception.segmentation.classes import CLASSES
from perception.segmentation.designs import Design
from perception.training.recipe import Profile

C = len(CLASSES)
VGG_DEPTHS = (2, 2, 3, 3, 3)
VGG_WIDTHS = {"paper": (64, 128, 256, 512, 512, 4096), "compact": (8, 16, 32, 64, 64, 96)}
FRONT_END_MARGIN = 186  # what its convolutions take off each side when none is padded
CONTEXT_DILATIONS = (1, 1, 2, 4, 8, 16, 1)
CONTEXT_WIDTHS = {  # in multiples of the classes
    ("basic", "paper"): (1,) * 7,
    ("basic", "compact"): (1,) * 7,
    ("large", "paper"): (2, 2, 4, 8, 16, 32, 32),
    ("large", "compact"): (2, 2, 2, 2, 4, 8, 8),
}
PIXEL_SPREAD = 0.226  # ImageNet's
MEAN_STRIDE = 8


def _vgg(profile: Profile, is_dilated: bool) -> list[nn.Sequential]:
    """Five stages, then fc6 and fc7. A compact one has no ImageNet start, so it normalises."""

    def layer(inputs: int, outputs: int, kernel: int, dilation: int) -> nn.Module:
        if profile == "compact":
            return convolution(inputs, outputs, kernel, 1, dilation)
        padding = 0 if is_dilated else kernel // 2
        return nn.Sequential(
            nn.Conv2d(inputs, outputs, kernel, 1, padding, dilation), nn.ReLU(True)
        )

    *widths, dense = VGG_WIDTHS[profile]
    stages = []
    for index, (inputs, outputs) in enumerate(pairwise([3, *widths])):
        dilation = 2 if is_dilated and index == 4 else 1
        sizes = [inputs] + [outputs] * VGG_DEPTHS[index]
        pool = [] if is_dilated and index > 2 else [nn.MaxPool2d(2)]
        stages.append(nn.Sequential(*(layer(a, b, 3, dilation) for a, b in pairwise(sizes)), *pool))
    fc6 = layer(widths[-1], dense, 7, 4 if is_dilated else 1)
    return [*stages, nn.Sequential(fc6, layer(dense, dense, 1, 1))]


class FrontEnd(nn.Module):
    def __init__(self, profile: Profile) -> None:
        super().__init__()
        self.margin = FRONT_END_MARGIN if profile == "paper" else 0
        self.stages = nn.Sequential(*_vgg(profile, is_dilated=True))
        self.score = nn.Conv2d(VGG_WIDTHS[profile][-1], C, 1)

    def forward(self, images: Tensor) -> Tensor:
        padded = functional.pad(images, [self.margin] * 4, "reflect") if self.margin else images
        return self.score(self.stages(padded))


class Fcn8s(nn.Module):
    def __init__(self, profile: Profile) -> None:
        super().__init__()
        widths = VGG_WIDTHS[profile]
        self.stages = nn.Sequential(*_vgg(profile, is_dilated=False))
        self.scores = nn.ModuleList(nn.Conv2d(widths[stage], C, 1) for stage in (2, 3, 5))

    def forward(self, images: Tensor) -> Tensor:
        pool3 = self.stages[:3](images)
        pool4 = self.stages[3](pool3)
        coarse = self.scores[2](self.stages[4:](pool4))
        return self.scores[0](pool3) + enlarged(self.scores[1](pool4) + enlarged(coarse))


class Context(nn.Sequential):
    """Yu and Koltun's module. With no noise, it starts by passing on any non-negative input."""

    def __init__(self, multiples: tuple[int, ...], noise: float = 0.01) -> None:
        widths = [C, *(C * each for each in multiples)]
        layers: list[nn.Module] = [nn.ReplicationPad2d(sum(CONTEXT_DILATIONS))]
        for (inputs, outputs), dilation in zip(pairwise(widths), CONTEXT_DILATIONS, strict=True):
            layers += [nn.Conv2d(inputs, outputs, 3, dilation=dilation), nn.ReLU(inplace=True)]
        super().__init__(*layers, nn.Conv2d(widths[-1], C, 1))
        for layer in self:
            if isinstance(layer, nn.Conv2d):
                self._start_as_identity(layer, noise)

    @staticmethod
    @torch.no_grad()
    def _start_as_identity(layer: nn.Conv2d, noise: float) -> None:
        outputs, inputs, kernel, _ = layer.weight.shape
        layer.weight.normal_(0, noise * C / outputs)
        is_kin = torch.arange(outputs)[:, None] * C // outputs == torch.arange(inputs) * C // inputs
        layer.weight[..., kernel // 2, kernel // 2][is_kin] = C / outputs
        assert layer.bias is not None
        layer.bias.zero_()


class Pyramid(nn.Module):
    """It strides down early, does its thinking at 1/16, and climbs back to 1/2 with the detail."""

    def __init__(self, width: int) -> None:
        super().__init__()
        a, b, c, d = width, 2 * width, 3 * width, 5 * width
        self.quarter = nn.Sequential(
            convolution(3, a, 3, 2), convolution(a, b, 3, 2), convolution(b, b)
        )
        self.eighth = nn.Sequential(convolution(b, c, 3, 2), Residual(convolution(c, c)))
        self.sixteenth = nn.Sequential(
            convolution(c, d, 3, 2),
            *(Residual(convolution(d, d, dilation=dilation)) for dilation in (1, 2, 4)),
            convolution(d, c, 1),
        )
        self.to_quarter = nn.Sequential(convolution(c, c), convolution(c, b, 1))
        self.score = nn.Sequential(convolution(b, b), nn.Conv2d(b, 4 * C, 1), nn.PixelShuffle(2))

    def forward(self, images: Tensor) -> Tensor:
        quarter = self.quarter(images)
        eighth = self.eighth(quarter)
        eighth = eighth + enlarged(self.sixteenth(eighth))
        return self.score(quarter + enlarged(self.to_quarter(eighth)))


class Segmenter(nn.Module):
    """From RGB between 0 and 1 to each class's logits, at a fraction of the size."""

    mean: Tensor

    def __init__(self, design: Design, profile: Profile) -> None:
        super().__init__()
        width, height = design.size(profile)
        self.register_buffer("mean", torch.zeros(1, 3, height // MEAN_STRIDE, width // MEAN_STRIDE))
        self.body: nn.Module
        if design.network == "pyramid":
            self.body = Pyramid(64 if profile == "paper" else 16)
        else:
            self.body = {"fcn8s": Fcn8s, "front_end": FrontEnd}[design.network](profile)
        self.context: nn.Module = nn.Identity()

    def add_context(self, kind: str, profile: Profile) -> None:
        self.context = Context(CONTEXT_WIDTHS[kind, profile])

    def freeze_body(self) -> None:
        self.body.requires_grad_(False)

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.body.train(mode and next(self.body.parameters()).requires_grad)
        return self

    def forward(self, images: Tensor) -> Tensor:
        logits = self.body((images - enlarged(self.mean, MEAN_STRIDE)) / PIXEL_SPREAD)
        if not torch.is_autocast_enabled("cpu"):
            return self.context(logits)
        # In bfloat16 on a CPU, the context module's backward pass crashes torch 2.14.
        with torch.autocast("cpu", enabled=False):
            return self.context(logits.float())


@torch.no_grad()
def start_from_vgg16(network: Segmenter) -> None:
    weights = imagenet_weights("timm/vgg16.tv_in1k")
    numbers = sorted({int(key.split(".")[1]) for key in weights if key.startswith("features.")})
    names = [*(f"features.{number}" for number in numbers), "pre_logits.fc1", "pre_logits.fc2"]
    layers = [each for each in network.body.modules() if isinstance(each, nn.Conv2d)]
    for name, layer in zip(names, layers, strict=False):
        layer.load_state_dict({part: weights[f"{name}.{part}"] for part in ("weight", "bias")})
