"""Training a picture encoder on more pictures than its activations have room for."""

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from lightning_gsir.nn.kernels import fast_kernels

_PIXELS_AT_ONCE = 32 * 224 * 224


def encode_in_chunks(encoder: nn.Module, pixels: Tensor, cpu_kernels: bool = False) -> Tensor:
    """`encoder(pixels)` in float32, with the same gradient, but with only one chunk's activations held at a time.

    The backward pass computes each chunk again. So the encoder must be in evaluation mode, in which it draws no random
    numbers and takes each picture alone.
    """
    kind = pixels.device.type
    dtype, mixed = torch.get_autocast_dtype(kind), torch.is_autocast_enabled(kind)

    def encode(chunk: Tensor) -> Tensor:
        # Both passes must take the same kernels. And with autocast's cache, the chunks would share one 16-bit copy of
        # the weights, in which their gradients would be summed.
        with fast_kernels(pixels.device, cpu_kernels), torch.autocast(kind, dtype, mixed, cache_enabled=False):
            return encoder(chunk).float()

    chunks = pixels.split(max(1, _PIXELS_AT_ONCE // max(1, pixels.shape[2:].numel())))
    if len(chunks) == 1 or not torch.is_grad_enabled():
        return torch.cat([encode(chunk) for chunk in chunks])
    return torch.cat([checkpoint(encode, chunk, use_reentrant=False, preserve_rng_state=False) for chunk in chunks])
