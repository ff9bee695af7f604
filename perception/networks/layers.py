"""Pieces that several networks share."""

import torch
from torch import Tensor, nn
from torch.nn import functional


def convolution(
    inputs: int, outputs: int, kernel: int = 3, stride: int = 1, dilation: int = 1
) -> nn.Sequential:
    """With batch normalisation and a ReLU, and padded to keep its size."""
    padding = dilation * (kernel // 2)
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, padding, dilation, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


class Residual(nn.Sequential):
    def forward(self, input: Tensor) -> Tensor:
        return input + super().forward(input)  # type: ignore[no-untyped-call]


class BothSigns(nn.Module):
    def forward(self, maps: Tensor) -> Tensor:
        return torch.cat([maps, -maps], 1).relu()


def concatenated_relu(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    """C.ReLU: half the filters, each giving both its signs."""
    return nn.Sequential(*convolution(inputs, outputs // 2, kernel, stride)[:2], BothSigns())


class Inception(nn.ModuleList):
    """A 1×1 branch, a 3×3 one, and two 3×3 in place of a 5×5. Each downsamples in its 1×1."""

    def __init__(self, inputs: int, outputs: int, stride: int = 1) -> None:
        quarter, half = outputs // 4, outputs // 2
        super().__init__(
            [
                convolution(inputs, quarter, 1, stride),
                nn.Sequential(convolution(inputs, half, 1, stride), convolution(half, half)),
                nn.Sequential(
                    convolution(inputs, quarter, 1, stride),
                    *(convolution(quarter, quarter) for _ in range(2)),
                ),
            ]
        )

    def forward(self, maps: Tensor) -> Tensor:
        return torch.cat([branch(maps) for branch in self], 1)


def enlarged(maps: Tensor, factor: int = 2) -> Tensor:
    return functional.interpolate(maps, scale_factor=factor, mode="bilinear")


class EvenContrast(nn.Module):
    """Each pixel against its surroundings' mean and spread, so that faint shapes look bold."""

    SIDE_PX, FLOOR = 16, 0.09  # the floor keeps sensor noise small

    def _around(self, maps: Tensor) -> Tensor:
        """Rows first, which ONNX Runtime does ten times as fast as the whole square."""
        rows = torch.unflatten(maps, 2, (-1, self.SIDE_PX)).mean(3)
        return functional.avg_pool2d(rows, (1, self.SIDE_PX))

    def forward(self, images: Tensor) -> Tensor:
        detail = images - enlarged(self._around(images), self.SIDE_PX)
        power = self._around(detail.square()).mean(1, keepdim=True)
        return detail * enlarged((power + self.FLOOR**2).sqrt(), self.SIDE_PX).reciprocal()


def imagenet_weights(name: str) -> dict[str, Tensor]:
    """From Hugging Face, or its cache."""
    from huggingface_hub import hf_hub_download
    from safetensors.torch import load_file

    try:
        return load_file(hf_hub_download(name, "model.safetensors"))
    except Exception as error:  # the hub's errors share no narrower base
        raise ValueError(
            f"the paper profile starts from {name}, which could not be fetched: {error}"
        ) from error
