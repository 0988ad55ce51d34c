"""Stand-ins for torch's layers that are faster on a CPU, and the position encoding."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

_WORTH_ONEDNN = 2**18  # weights; below this, building a kernel for a new shape costs more than it saves


def _onednn(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")


class _OneDnnLinear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(x, weight)
        return _onednn(x, weight, bias)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        x, weight = ctx.saved_tensors
        for_x, for_weight, for_bias = ctx.needs_input_grad
        return (
            _onednn(gradient, weight.T) if for_x else None,
            _onednn(gradient.T, x.T) if for_weight else None,
            gradient.sum(0) if for_bias else None,
        )


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`F.linear`, by oneDNN in float32 on a CPU: torch's default, MKL, runs at half its speed on AMD processors."""
    if (
        x.is_cpu
        and x.dim() == 2
        and x.dtype == torch.float32
        and len(x) > 0
        and weight.numel() >= _WORTH_ONEDNN
        and not torch.is_autocast_enabled("cpu")
        and torch.backends.mkldnn.is_available()
    ):
        return _OneDnnLinear.apply(x, weight, bias)
    return F.linear(x, weight, bias)


class Linear(nn.Linear):
    def forward(self, x: Tensor) -> Tensor:
        return linear(x, self.weight, self.bias)


class Dropout(nn.Dropout):
    """On a CPU torch draws one number for each element, which takes longer than the layers. This draws four at once."""

    def forward(self, x: Tensor) -> Tensor:
        if not (self.training and x.is_cpu and 0 < self.p < 1):
            return super().forward(x)
        draws = torch.empty(-(-x.numel() // 4), dtype=torch.int64).random_(-(2**63), None).view(torch.int16)
        kept = draws[: x.numel()].view(x.shape).ge_(int(self.p * 2**16) - 2**15)
        return x * kept.to(x.dtype).div_(1 - self.p)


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
