"""Backbones. Each gives maps at strides 8, 16 and 32."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import torchvision
from torch import Tensor, nn
from torchvision.models.resnet import Bottleneck

from perception.detection.designs import Design
from perception.networks.layers import (
    EvenContrast,
    Inception,
    Residual,
    concatenated_relu,
    convolution,
    imagenet_weights,
)
from perception.networks.trail import residual_layers
from perception.training.recipe import Profile


class Backbone(nn.ModuleList):
    def __init__(self, stages: Sequence[nn.Module], widths: Sequence[int]) -> None:
        super().__init__(stages)
        self.widths = list(widths)

    def forward(self, images: Tensor) -> list[Tensor]:
        maps = [images]
        for stage in self:
            maps.append(stage(maps[-1]))
        return maps[1:]


def resnet(_design: Design, profile: Profile, is_pretrained: bool) -> Backbone:
    """ResNet-50 as published, or ResNet-18 at a quarter of its width."""
    if profile == "compact":
        layers = residual_layers(16, True, nn.ReLU)[1:]
        return Backbone(
            [nn.Sequential(*layers[a:b]) for a, b in ((0, 7), (7, 9), (9, 11))], [32, 64, 128]
        )
    net = torchvision.models.resnet50()
    if is_pretrained:
        net.load_state_dict(imagenet_weights("timm/resnet50.a1_in1k"))
    first = nn.Sequential(net.conv1, net.bn1, net.relu, net.maxpool, net.layer1, net.layer2)
    return Backbone([first, net.layer3, net.layer4], [512, 1024, 2048])


def resnet101(_design: Design, profile: Profile, _is_pretrained: bool) -> Backbone:
    """The compact one has an eighth of its width."""
    width = inputs = 64 if profile == "paper" else 8
    stages = [nn.Sequential(convolution(3, width, 7, 2), nn.MaxPool2d(3, 2, 1))]
    for index, count in enumerate((3, 4, 23, 3)):
        inner, stride = width * 2**index, 1 + (index > 0)
        shortcut = convolution(inputs, 4 * inner, 1, stride)[:2]
        blocks = [
            Bottleneck(inputs, inner, stride, shortcut),
            *(Bottleneck(4 * inner, inner) for _ in range(count - 1)),
        ]
        for block in blocks:
            nn.init.zeros_(block.bn3.weight)  # so deep a network learns only if it starts shallow
        stages.append(nn.Sequential(*blocks))
        inputs = 4 * inner
    return Backbone([nn.Sequential(*stages[:3]), *stages[3:]], [8 * width, 16 * width, 32 * width])


def inception(design: Design, profile: Profile, _is_pretrained: bool) -> Backbone:
    """C.ReLU in the early layers, and Inception blocks in the later ones."""
    width, repeats = (64, 4) if profile == "paper" else (16, 2)
    early = concatenated_relu if design.has_crelu else convolution
    block = Inception if design.has_inception else convolution
    stem = [
        early(3, width, 5, 2),
        early(width, 3 * width // 2, 3, 2),
        early(3 * width // 2, 2 * width, 3, 2),
    ]
    stages = [nn.Sequential(*stem, Residual(early(2 * width, 2 * width)))]
    for inputs, outputs in pairwise([2 * width, 4 * width, 6 * width]):
        stages.append(
            nn.Sequential(
                block(inputs, outputs, stride=2),
                *(Residual(block(outputs, outputs)) for _ in range(repeats)),
            )
        )
    return Backbone(stages, [2 * width, 4 * width, 6 * width])


def vgg16(_design: Design, profile: Profile, _is_pretrained: bool) -> Backbone:
    """With batch normalisation, and with fc6 and fc7 as convolutions, as SSD has them."""
    widths = (64, 128, 256, 512, 512, 1024) if profile == "paper" else (8, 16, 32, 48, 64, 96)
    stages = []
    for index, (inputs, outputs) in enumerate(pairwise([3, *widths])):
        sizes = [inputs] + [outputs] * (2, 2, 3, 3, 3, 2)[index]
        layers = [convolution(a, b, 1 if (index, a) == (5, b) else 3) for a, b in pairwise(sizes)]
        stages.append(nn.Sequential(*[nn.MaxPool2d(2)] * (index > 0), *layers))
    return Backbone([nn.Sequential(*stages[:4]), *stages[4:]], widths[3:])


def darknet(_design: Design, profile: Profile, _is_pretrained: bool) -> Backbone:
    """Darknet-53's layout. The compact one has half its repeats, at an eighth of its width."""
    width, repeats = (32, (1, 2, 8, 8, 4)) if profile == "paper" else (4, (0, 1, 4, 4, 2))
    stages: list[nn.Module] = []
    for index, count in enumerate(repeats):
        wide = width * 2 ** (index + 1)
        blocks = (
            Residual(convolution(wide, wide // 2, 1), convolution(wide // 2, wide))
            for _ in range(count)
        )
        stages.append(nn.Sequential(convolution(wide // 2, wide, 3, 2), *blocks))
    first = nn.Sequential(convolution(3, width), *stages[:3])
    return Backbone([first, *stages[3:]], [8 * width, 16 * width, 32 * width])


def gabor_darknet(design: Design, profile: Profile, is_pretrained: bool) -> Backbone:
    """Darknet-53 as published.

    The compact one has no 1×1 layers, whose four orientations would be copies. It evens out
    contrast and pools in its early stages, where striding took twice the steps to learn a
    shape.
    """
    if profile == "paper":
        return darknet(design, profile, is_pretrained)
    width = design.darknet_width

    def blocks(wide: int, count: int) -> list[nn.Module]:
        return [Residual(convolution(wide, wide)) for _ in range(count)]

    def pooled(inputs: int, outputs: int) -> nn.Module:
        layer, normalise, relu = convolution(inputs, outputs)
        return nn.Sequential(layer, nn.MaxPool2d(2), normalise, relu)

    early = [
        EvenContrast(),
        convolution(3, width, 3, 2),
        pooled(width, 2 * width),
        *blocks(2 * width, 1),
        pooled(2 * width, 4 * width),
        *blocks(4 * width, 2),
    ]
    middle = [convolution(4 * width, 6 * width, 3, 2), *blocks(6 * width, 2)]
    late = [convolution(6 * width, 8 * width, 3, 2), *blocks(8 * width, 1)]
    stages = [nn.Sequential(*each) for each in (early, middle, late)]
    return Backbone(stages, [4 * width, 6 * width, 8 * width])


BACKBONES: dict[str, Callable[[Design, Profile, bool], Backbone]] = {
    "resnet": resnet,
    "vgg16": vgg16,
    "darknet": darknet,
    "gabor_darknet": gabor_darknet,
    "resnet101": resnet101,
    "inception": inception,
}
