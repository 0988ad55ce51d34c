"""Small parts of the Transformers."""

import torch
from torch import Tensor, nn


def layer_norm(width: int) -> nn.LayerNorm:
    return nn.LayerNorm(width, eps=1e-12)


def sinusoids(positions: Tensor, width: int) -> Tensor:
    """(..., width): sines at the even indexes and cosines at the odd ones."""
    angles = positions[..., None] * 10_000 ** (-torch.arange(0, width, 2, device=positions.device) / width)
    return torch.stack([angles.sin(), angles.cos()], -1).flatten(-2)[..., :width]


def initialise_as_bert(network: nn.Module, width: int) -> None:
    """BERT's deviation of 0.02 at a width of 768, and more in a narrower network, whose signal would fade with it."""
    for module in network.modules():
        if isinstance(module, nn.Linear | nn.Embedding):
            nn.init.normal_(module.weight, std=0.02 * (768 / width) ** 0.5)
        if isinstance(module, nn.Linear) and module.bias is not None:
            nn.init.zeros_(module.bias)
