"""Pieces that several networks share."""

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


def enlarged(maps: Tensor, factor: int = 2) -> Tensor:
    return functional.interpolate(maps, scale_factor=factor, mode="bilinear")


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
