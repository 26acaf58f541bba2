"""Muon (Jordan et al., 2024): momentum, orthogonalised by a Newton-Schulz iteration.

PyTorch's own takes only matrices and iterates in bfloat16, which is slow on most processors.
"""

from collections.abc import Iterable

import torch
from torch import Tensor

_QUINTIC = (3.4445, -4.7750, 2.0315)
_ITERATIONS = 5
_UPDATE_RMS = 0.2  # About AdamW's, so that both optimisers take the same learning rate.


class Muon(torch.optim.Optimizer):
    """For convolution weights, each treated as a matrix with a row per output channel."""

    def __init__(
        self, weights: Iterable[Tensor], *, weight_decay: float, momentum: float = 0.93
    ) -> None:
        super().__init__(weights, {"lr": 0.0, "weight_decay": weight_decay, "momentum": momentum})

    @torch.no_grad()
    def step(self) -> None:
        for group in self.param_groups:
            for weight in group["params"]:
                gradient = weight.grad.permute(0, 2, 3, 1).flatten(1)
                state = self.state[weight]
                if not state:
                    state["average"] = torch.zeros_like(gradient)
                state["average"].lerp_(gradient, 1 - group["momentum"])
                update = _orthogonalise(gradient.lerp(state["average"], group["momentum"]))
                step_size = group["lr"] * _UPDATE_RMS * update.shape[1] ** 0.5
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                channels_last = weight.permute(0, 2, 3, 1)
                channels_last.sub_(update.view(channels_last.shape), alpha=step_size)


def _orthogonalise(matrix: Tensor) -> Tensor:
    """Push the singular values of a wide matrix towards one.

    The iteration runs on the small Gram matrix, and the wide one is multiplied once at the end.
    """
    linear, cubic, quintic = _QUINTIC
    matrix = matrix / (matrix.norm() + 1e-12)
    gram = matrix @ matrix.T
    product = torch.eye(len(gram))
    for _ in range(_ITERATIONS):
        factor = torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic)
        factor.diagonal().add_(linear)
        product = factor @ product
        gram = factor @ gram @ factor
    return product @ matrix
