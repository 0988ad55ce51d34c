"""Faster ways to run plain torch layers. They are swapped in from outside, so that no network need know of them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.overrides import TorchFunctionMode

_WORTH_ONEDNN = 2**18  # weights; below this, building a kernel for a new shape costs more than it saves
_WITHOUT_CUDNN = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


@contextmanager
def fast_kernels(device: torch.device, on_cpu: bool) -> Iterator[None]:
    """On an H100 torch prefers cuDNN's attention, which builds a plan for each new shape, in up to a second."""
    with sdpa_kernel(_WITHOUT_CUDNN) if device.type == "cuda" else _CpuKernels() if on_cpu else nullcontext():
        yield


class _CpuKernels(TorchFunctionMode):
    def __torch_function__(self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return _SWAPS.get(function, function)(*args, **kwargs or {})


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
        of_weight = of_bias = None
        if for_weight or for_bias:
            inputs = gradient.contiguous().to_mkldnn(), x.contiguous().to_mkldnn()
            of_weight, of_bias = torch.mkldnn_linear_backward_weights(*inputs, weight, for_bias)
        return _onednn(gradient, weight.T) if for_x else None, of_weight, of_bias if for_bias else None


def linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """By oneDNN in float32 on a CPU: torch's default, MKL, runs at half its speed on AMD processors."""
    if (
        weight.numel() >= _WORTH_ONEDNN
        and input.is_cpu
        and input.dim() == 2
        and input.dtype == torch.float32
        and len(input) > 0
        and not torch.is_autocast_enabled("cpu")
        and torch.backends.mkldnn.is_available()
    ):
        return _OneDnnLinear.apply(input, weight, bias)
    return F.linear(input, weight, bias)


def _dropout(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """On a CPU torch draws one number for each element, which takes longer than the layers. This draws four at once."""
    if inplace or not (training and input.is_cpu and 0 < p < 1):
        return F.dropout(input, p, training, inplace)
    draws = torch.empty(-(-input.numel() // 4), dtype=torch.int64).random_(-(2**63), None).view(torch.int16)
    kept = draws[: input.numel()].view(input.shape).ge_(int(p * 2**16) - 2**15)
    return input * kept.to(input.dtype).div_(1 - p)


def _attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Any = None,
    dropout_p: float = 0,
    *,
    scale: float | None = None,
    **rest: Any,
) -> Tensor:
    """A CPU's fused attention is slower than two products and a softmax in training, in bfloat16 and for one query."""
    slow = query.requires_grad or query.dtype == torch.bfloat16 or query.shape[-2] == 1
    if any(rest.values()) or not (slow and query.is_cpu and attn_mask is not None and attn_mask.is_floating_point()):
        return F.scaled_dot_product_attention(query, key, value, attn_mask, dropout_p, scale=scale, **rest)
    scores = (query * (scale or query.shape[-1] ** -0.5) @ key.mT).add_(attn_mask)
    return _dropout(scores.softmax(-1), dropout_p) @ value


_SWAPS: dict[Any, Callable[..., Tensor]] = {
    F.linear: linear,
    F.dropout: _dropout,
    F.scaled_dot_product_attention: _attention,
}
