"""The precision that a model runs in when the user names none."""

from typing import Any

import torch

from lightning_gsir.modules.base import RecipeModule
from lightning_gsir.nn.devices import fast_type


def default_precision(model: RecipeModule[Any, Any], device: torch.device) -> str:
    return "bf16-mixed" if model.gains_from_bf16 and fast_type(device) == torch.bfloat16 else "32-true"
