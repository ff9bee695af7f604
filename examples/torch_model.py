"""A torch module as a trail model.

skyloop run forest_trail --model examples/torch_model.py:Greyest --quick
"""

import torch


class Greyest(torch.nn.Module):
    """Heads for the third of the ground that is least green. It takes 1×3×h×w, from 0 to 1."""

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        greenness = images[:, 1:2] / images.sum(1, keepdim=True).clamp(min=1e-3)
        thirds = torch.nn.functional.adaptive_avg_pool2d(greenness, (3, 3))[:, 0, 2]
        return (-300 * thirds).softmax(1)
