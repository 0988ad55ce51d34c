"""A faster backward pass for the flow-aware retriever, with the same gradient."""

from typing import Any

import torch
from torch import Tensor, nn

from lightning_gsir.nn.kernels import linear


class LevelByLevel:
    """A linear layer that is called once for each level, but whose weight gets its gradient in a single product.

    Autograd would write and add a gradient of the weight's full size for each level's few rows.
    """

    def __init__(self, layer: nn.Linear, levels: tuple[int, ...], dtype: torch.dtype) -> None:
        self.weight = layer.weight.detach().to(dtype)  # once, where autocast would convert it for each level
        self.inputs: list[Tensor] = []
        self.biases = iter(_BiasRows.apply(layer.weight, layer.bias, sum(levels), self.inputs).split(levels))

    def __call__(self, inputs: Tensor) -> Tensor:
        self.inputs.append(inputs.detach().to(self.weight.dtype))
        return linear(inputs, self.weight) + next(self.biases)


class _BiasRows(torch.autograd.Function):
    """The bias once for each row. Its gradient is that of the layer's outputs, and so yields the weight's."""

    @staticmethod
    def forward(ctx: Any, weight: Tensor, bias: Tensor, rows: int, inputs: list[Tensor]) -> Tensor:
        ctx.inputs = inputs
        return bias.repeat(rows, 1)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None, None]:
        inputs = torch.cat(ctx.inputs)
        return linear(gradient.T.to(inputs.dtype), inputs.T), gradient.sum(0), None, None
