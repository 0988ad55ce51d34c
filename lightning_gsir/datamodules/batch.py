"""The base of each task's batch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, is_dataclass, replace
from typing import Any, Self

import torch


@dataclass(kw_only=True)
class Batch:
    """The data module fills in these fields. `to` and `pin_memory` reach the tensors that a subclass adds."""

    recipes: Sequence[int] = ()  # positions in the split, for the scorer
    is_stand_in: bool = False  # a repeat that counts for nothing, since all processes must take as many steps
    extra: Sequence[dict[str, Any]] = ()  # each recipe's
    step_extra: Sequence[Sequence[dict[str, Any]]] = ()  # for each recipe, each step's

    def to(self, device: torch.device, non_blocking: bool = True) -> Self:
        non_blocking = non_blocking and torch.device(device).type == "cuda"  # on MPS the source may be gone too soon
        return _map_tensors(self, lambda tensor: tensor.to(device, non_blocking=non_blocking))

    def pin_memory(self) -> Self:
        return _map_tensors(self, lambda tensor: tensor.pin_memory() if tensor.is_cpu else tensor)


def _map_tensors(value: Any, function: Callable[[torch.Tensor], torch.Tensor]) -> Any:
    if isinstance(value, torch.Tensor):
        return function(value)
    if is_dataclass(value) and not isinstance(value, type):
        return replace(value, **{f.name: _map_tensors(getattr(value, f.name), function) for f in fields(value)})
    if isinstance(value, list):
        return [_map_tensors(item, function) for item in value]
    return value
