"""Keeping frozen pretrained weights out of checkpoints. The model's constructor loads them again."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

from lightning_gsir.errors import UserError, some

_AS_LOADED = "_is_hf_initialized"  # transformers sets it on each weight that it reads from a file, and on no other


def leave_out_pretrained(module: nn.Module, weights: dict[str, Tensor]) -> dict[str, Tensor]:
    """Remove them from `weights`, and return a sample of each by which to know it again."""
    named = module.named_parameters(remove_duplicate=False)
    names = [name for name, own in named if getattr(own, _AS_LOADED, False) and not own.requires_grad]
    return {name: _sample(weights.pop(name)) for name in names if name in weights}


def put_back_pretrained(module: nn.Module, weights: dict[str, Tensor], samples: dict[str, Tensor]) -> None:
    named = dict(module.named_parameters(remove_duplicate=False))
    keep_in_checkpoints(own for name, own in named.items() if name in weights and name not in samples)
    if other := [n for n, sample in samples.items() if n not in named or not _sample(named[n]).equal(sample.cpu())]:
        raise UserError(
            f"The pretrained weights {some(other, 2)} are not those that the model was trained with. "
            "Put back that version of the pretrained model."
        )
    weights |= {name: named[name].detach() for name in samples}


def keep_in_checkpoints(weights: Iterable[nn.Parameter]) -> None:
    """For weights that can no longer be had from their source."""
    for own in weights:
        vars(own).pop(_AS_LOADED, None)


def _sample(weights: Tensor) -> Tensor:
    return weights.detach().flatten()[:: max(1, weights.numel() // 16)].to("cpu", torch.bfloat16, copy=True)
