"""Trail networks. Each takes (n, 3, h, w) from 0 to 1, and returns logits or estimates."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Literal

import torch
from torch import Tensor, nn
from torchvision.models.vgg import cfgs, make_layers

from perception.trail.estimates import BINS, LINE_M


class Centred(nn.Module):
    def forward(self, image: Tensor) -> Tensor:
        return (image - 0.5) * 4


def shifted_relu() -> nn.Module:
    return nn.Hardtanh(-1.0, 1e4)  # max(x, -1), as one operator that runtimes fuse


def _convolution(before: int, after: int, kernel: int, stride: int, normalise: bool) -> nn.Module:
    convolution = nn.Conv2d(before, after, kernel, stride, kernel // 2, bias=not normalise)
    return nn.Sequential(convolution, nn.BatchNorm2d(after)) if normalise else convolution


class Residual(nn.Module):
    def __init__(
        self, before: int, after: int, normalise: bool, activation: Callable[[], nn.Module]
    ) -> None:
        super().__init__()
        stride = 1 if before == after else 2
        self.branch = nn.Sequential(
            _convolution(before, after, 3, stride, normalise),
            activation(),
            _convolution(after, after, 3, 1, normalise),
        )
        self.skip = nn.Identity() if stride == 1 else _convolution(before, after, 1, 2, normalise)
        self.activation = activation()

    def forward(self, features: Tensor) -> Tensor:
        result: Tensor = self.activation(self.branch(features) + self.skip(features))
        return result


def residual_layers(
    width: int, normalise: bool, activation: Callable[[], nn.Module]
) -> list[nn.Module]:
    widths = [width] + [width * 2**stage for stage in range(4) for _ in range(2)]
    stem = [Centred(), _convolution(3, width, 7, 2, normalise), activation(), nn.MaxPool2d(3, 2, 1)]
    return stem + [Residual(a, b, normalise, activation) for a, b in pairwise(widths)]


def _eighteen_layers(
    width: int, normalise: bool, activation: Callable[[], nn.Module], outputs: int
) -> nn.Module:
    head = [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(8 * width, outputs)]
    return nn.Sequential(*residual_layers(width, normalise, activation), *head)


def _with_dense_head(
    body: nn.Module, size: tuple[int, int], hidden: int, *rest: nn.Module
) -> nn.Module:
    with torch.no_grad():
        features = body.eval()(torch.zeros(1, 3, size[1], size[0])).numel()
    return nn.Sequential(body.train(), nn.Flatten(), nn.Linear(features, hidden), *rest)


def column(width: int, _size: tuple[int, int]) -> nn.Module:
    """One of 2CDNN's two: TrailNet's layers with batch normalisation."""
    return _eighteen_layers(width, True, shifted_relu, 3)


def trailnet(width: int, _size: tuple[int, int]) -> nn.Module:
    """Three outputs for the view, then three for the lateral offset."""
    return _eighteen_layers(width, False, shifted_relu, 6)


def resnet18(width: int, _size: tuple[int, int]) -> nn.Module:
    return _eighteen_layers(width, True, nn.ReLU, 3)


def dnn(width: int, size: tuple[int, int]) -> nn.Module:
    """Giusti and others' network, whose published width is 32."""
    layers: list[nn.Module] = [Centred()]
    for before, kernel in ((3, 4), (width, 4), (width, 4), (width, 3)):
        layers += [nn.Conv2d(before, width, kernel), nn.MaxPool2d(2), nn.Tanh()]
    return _with_dense_head(nn.Sequential(*layers), size, 200, nn.Tanh(), nn.Linear(200, 3))


def vgg16(width: int, size: tuple[int, int]) -> nn.Module:
    layout = [layer if layer == "M" else int(layer) * width // 64 for layer in cfgs["D"]]
    hidden = max(width**2, 256)  # 4,096 at the published width
    body = nn.Sequential(Centred(), make_layers(layout))
    rest = [nn.ReLU(), nn.Dropout(), nn.Linear(hidden, hidden), nn.ReLU(), nn.Dropout()]
    return _with_dense_head(body, size, hidden, *rest, nn.Linear(hidden, 3))


class LineFinder(nn.Module):
    """For each point of the centre line, logits for where across the image it shows.

    Rows are folded into channels, and all that follows is convolved along the width, so what it
    learns at one place holds at every other.
    """

    STRIDE = 8

    def __init__(self, width: int, size: tuple[int, int]) -> None:
        super().__init__()
        columns, rows = (-(-side // self.STRIDE) for side in size)
        self.body = nn.Sequential(
            Centred(),
            _convolution(3, width, 5, 2, True),
            nn.ReLU(),
            _convolution(width, width * 3 // 2, 3, 2, True),
            nn.ReLU(),
            Residual(width * 3 // 2, 2 * width, True, nn.ReLU),
            Residual(2 * width, 2 * width, True, nn.ReLU),
            _convolution(2 * width, width, 3, 1, True),
            nn.ReLU(),
        )
        layers: list[nn.Module] = []
        for before, dilation in ((rows * width, 1), (6 * width, 2), (6 * width, 4)):
            layers += [
                nn.Conv1d(before, 6 * width, 3, 1, dilation, dilation),
                nn.BatchNorm1d(6 * width),
                nn.ReLU(),
            ]
        self.head = nn.Sequential(
            *layers, nn.Conv1d(6 * width, len(LINE_M) * -(-BINS // columns), 3, 1, 1)
        )

    def forward(self, image: Tensor) -> Tensor:
        logits: Tensor = self.head(self.body(image).flatten(1, 2))
        logits = torch.unflatten(logits, 1, (len(LINE_M), -1)).transpose(2, 3).flatten(2)
        if logits.shape[2] == BINS:
            return logits
        return nn.functional.interpolate(logits, BINS, mode="linear")


line_finder = LineFinder


def initialise(network: nn.Module, scheme: Literal["xavier", "he"]) -> None:
    """VGG-16 needs He's scheme: under Xavier's, its signal dies before the thirteenth layer."""
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d | nn.Linear):
            (nn.init.xavier_uniform_ if scheme == "xavier" else nn.init.kaiming_normal_)(
                layer.weight
            )
            if layer.bias is not None:
                nn.init.zeros_(layer.bias)


class Probabilities(nn.Module):
    """Networks side by side, each on its own input.

    Returns their probabilities multiplied together and then, if there are several, each one's own.
    """

    def __init__(self, networks: Sequence[nn.Module]) -> None:
        super().__init__()
        self.networks = nn.ModuleList(networks)

    def forward(self, *images: Tensor) -> list[Tensor]:
        logits = [network(image) for network, image in zip(self.networks, images, strict=True)]
        if len(logits) > 1:  # adding logits multiplies probabilities
            logits.insert(0, torch.stack(logits).sum(0))
        return [each.unflatten(1, (-1, 3)).softmax(-1).flatten(1) for each in logits]
