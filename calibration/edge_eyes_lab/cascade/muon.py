"""The Muon optimiser (Jordan and others, 2024). PyTorch's own takes no convolutions."""

from collections.abc import Iterable

import torch

from edge_eyes_lab.cascade.net import HAS_BFLOAT16

MOMENTUM, WEIGHT_DECAY = 0.95, 0.05


class Muon(torch.optim.Optimizer):
    """Momentum whose steps are made nearly orthogonal, scaled so that it takes AdamW's learning rate."""

    def __init__(self, parameters: Iterable[torch.Tensor]) -> None:
        super().__init__(parameters, {"lr": 0.0})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for weights in group["params"]:
            velocity = self.state[weights].setdefault("velocity", torch.zeros_like(weights))
            velocity.lerp_(weights.grad, 1 - MOMENTUM)
            direction = _orthogonalised(weights.grad.lerp(velocity, MOMENTUM).flatten(1))
            weights.mul_(1 - group["lr"] * WEIGHT_DECAY)
            weights.sub_(direction.reshape(weights.shape), alpha=group["lr"] * 0.2 * max(direction.shape) ** 0.5)


def _orthogonalised(matrix: torch.Tensor) -> torch.Tensor:
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-7)
    matrix = matrix.bfloat16() if HAS_BFLOAT16 else matrix
    for _ in range(5):  # Newton-Schulz steps, which push every singular value towards 1
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), matrix, beta=3.4445)
    return matrix
