"""The Muon optimiser (Jordan et al. 2024): each layer's update is its momentum with all singular values set to 1.

Small convolutional networks reach a given loss in far fewer steps than with AdamW. `torch.optim.Muon` requires a
very recent PyTorch, and does not support convolutions.
"""

from __future__ import annotations

from collections.abc import Iterable

import torch

_MOMENTUM = 0.95
_NEWTON_SCHULZ_COEFFICIENTS = 3.4445, -4.775, 2.0315
_NEWTON_SCHULZ_ITERATIONS = 5
_MAX_ADAM_CHANNELS = 8  # a layer with at most this many output channels is updated by AdamW


class Muon:
    """Updates filters with Muon, scaled to the magnitude of AdamW; and biases, gains and narrow layers with AdamW.

    Parameters
    ----------
    parameters : iterable of tensors
        Those that do not require a gradient are ignored.
    weight_decay : float
        The decoupled weight decay, per unit of learning rate.
    """

    def __init__(self, parameters: Iterable[torch.Tensor], weight_decay: float) -> None:
        trainable = [parameter for parameter in parameters if parameter.requires_grad]
        self._momenta = {
            parameter: torch.zeros_like(parameter)
            for parameter in trainable
            if parameter.ndim > 1 and len(parameter) > _MAX_ADAM_CHANNELS
        }
        self._weight_decay = weight_decay
        adam_parameters = [parameter for parameter in trainable if parameter not in self._momenta]
        self._adam = torch.optim.AdamW([{"params": adam_parameters}], weight_decay=weight_decay)

    @torch.no_grad()
    def update_parameters(self, learning_rate: float) -> None:
        """Apply one optimisation step, and clear the gradients."""
        self._adam.param_groups[0]["lr"] = learning_rate
        self._adam.step()
        self._adam.zero_grad()
        for parameter, momentum in self._momenta.items():
            momentum.lerp_(parameter.grad, 1 - _MOMENTUM)
            direction = compute_orthogonal_factor(parameter.grad.lerp(momentum, _MOMENTUM).flatten(1))
            parameter.mul_(1 - learning_rate * self._weight_decay)
            step_size = 0.2 * learning_rate * max(direction.shape) ** 0.5
            parameter.sub_(direction.reshape(parameter.shape), alpha=step_size)
            parameter.grad = None


def compute_orthogonal_factor(matrix: torch.Tensor) -> torch.Tensor:
    """Approximate U Vᵀ, where `matrix` = U S Vᵀ, by Newton-Schulz iteration."""
    if matrix.shape[0] > matrix.shape[1]:
        return compute_orthogonal_factor(matrix.T).T
    linear, cubic, quintic = _NEWTON_SCHULZ_COEFFICIENTS
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(_NEWTON_SCHULZ_ITERATIONS):
        gram = matrix @ matrix.T
        polynomial = torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic)
        matrix = torch.addmm(matrix, polynomial, matrix, beta=linear)
    return matrix
