"""Muon (Jordan et al.), for convolutions too, which torch's own does not take."""

from typing import Any

import torch
from torch import Tensor

MOMENTUM, ROUNDS = 0.9, 4
POLYNOMIAL = (3.4445, -4.7750, 2.0315)
ADAM_RMS = 0.2  # steps of this size let both rules share a learning rate


def _orthogonalised(matrix: Tensor) -> Tensor:
    """Roughly, by Newton and Schulz's iteration."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    a, b, c = POLYNOMIAL
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(ROUNDS):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=b, alpha=c), matrix, beta=a)
    return matrix


class Muon(torch.optim.AdamW):
    """Each weight matrix takes an orthogonalised step. Biases and scales take AdamW's."""

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for weights in (
                each for each in group["params"] if each.ndim > 1 and each.grad is not None
            ):
                if not (state := self.state[weights]):
                    state.update(step=torch.zeros(()), momentum=torch.zeros_like(weights))
                ahead = weights.grad.lerp(
                    state["momentum"].lerp_(weights.grad, 1 - MOMENTUM), MOMENTUM
                )
                step = _orthogonalised(ahead.reshape(len(weights), -1))
                weights.mul_(1 - group["lr"] * group["weight_decay"])
                weights.sub_(
                    step.reshape(weights.shape),
                    alpha=group["lr"] * ADAM_RMS * max(step.shape) ** 0.5,
                )
                weights.grad = None
        super().step(closure)
