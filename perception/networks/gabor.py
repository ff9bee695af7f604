"""Gabor convolutions (Luan et al.): each learned filter acts through U fixed, oriented ones."""

import math

import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize

ORIENTATIONS, SCALE = 4, 3


def gabor_filters(side: int, scale: int = SCALE) -> Tensor:
    """(orientations, side, side), each from 0 to 1."""
    if side == 1:
        return torch.ones(ORIENTATIONS, 1, 1)
    y, x = torch.meshgrid(*[torch.arange(side, dtype=torch.float64) - side // 2] * 2, indexing="ij")
    turn = torch.arange(ORIENTATIONS, dtype=torch.float64)[:, None, None] * math.pi / ORIENTATIONS
    k, sigma = math.pi / 2 / math.sqrt(2) ** (scale - 1), math.pi
    wave = (k * (x * turn.cos() + y * turn.sin())).cos() - math.exp(-(sigma**2) / 2)
    filters = (k / sigma) ** 2 * (-(k**2) * (x**2 + y**2) / (2 * sigma**2)).exp() * wave
    low, high = filters.amin((1, 2), keepdim=True), filters.amax((1, 2), keepdim=True)
    return ((filters - low) / (high - low)).float()


class Modulation(nn.Module):
    """From a learned (out, in × U, k, k) weight to that of a plain (out × U, in × U) convolution.

    The paper repeats the image U times for the first layer. That only adds up U weights, so one
    stands for them here.
    """

    filters: Tensor

    def __init__(self, side: int) -> None:
        super().__init__()
        self.register_buffer("filters", gabor_filters(side)[:, None], persistent=False)

    def forward(self, learned: Tensor) -> Tensor:
        return (learned[:, None] * self.filters).flatten(0, 1)

    def right_inverse(self, plain: Tensor) -> Tensor:
        """By least squares, which is exact for a weight that was folded."""
        return (plain.reshape(-1, ORIENTATIONS, *plain.shape[1:]) * self.filters).sum(
            1
        ) / self.filters.square().sum(0)


def modulate(network: nn.Module) -> None:
    """Make every convolution a Gabor one. Only the learned weights are then stored and updated."""
    for layer in [each for each in network.modules() if isinstance(each, nn.Conv2d)]:
        parametrize.register_parametrization(layer, "weight", Modulation(layer.kernel_size[0]))


def oppose_orientations(network: nn.Module) -> None:
    """Start half of each filter's orientations with the other sign. The four are much alike, and
    a ReLU would otherwise drop the same half of each."""
    for layer in network.modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.weight.data.view(-1, ORIENTATIONS)[:, ORIENTATIONS // 2 :] *= -1


def fold(network: nn.Module) -> None:
    """Make them plain again, with the same outputs."""
    for layer in [each for each in network.modules() if parametrize.is_parametrized(each)]:
        parametrize.remove_parametrizations(layer, "weight")
