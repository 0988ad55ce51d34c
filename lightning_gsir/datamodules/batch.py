"""Batches, and how they are dealt out to processes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields, is_dataclass, replace
from typing import Any, NamedTuple, Self

import torch
from torch.utils.data import Sampler


@dataclass(kw_only=True)
class Batch:
    """The base of each task's batch. The data module's base fills in these two fields."""

    recipes: Sequence[int] = ()  # positions in the split, for the scoring callback
    weight: float = 1.0  # turns this process's mean loss into its part of the global mean; 0 marks a stand-in

    def to(self, device: torch.device, non_blocking: bool = True) -> Self:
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


class Share(NamedTuple):
    """The recipes that one process takes at one step."""

    recipes: Sequence[int]
    weight: float = 1.0
    epoch: int | None = None  # None outside training


class TrainingShares(Sampler[Share]):
    """Cuts each global batch into a share for each process, so that more devices do not change the experiment.

    A process that would get nothing repeats a recipe at weight 0, since all must take the same number of steps.
    """

    def __init__(
        self, batches: Callable[[int], list[list[int]]], terms: Sequence[int], rank: int, size: int, epoch: int = 0
    ) -> None:
        self.batches, self.terms, self.rank, self.size, self.epoch = batches, terms, rank, size, epoch
        self.length = len(batches(epoch))

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch

    def __len__(self) -> int:
        return self.length

    def __iter__(self) -> Iterator[Share]:
        for batch in self.batches(self.epoch):
            mine = batch[len(batch) * self.rank // self.size : len(batch) * (self.rank + 1) // self.size]
            weight = self.size * sum(self.terms[i] for i in mine) / sum(self.terms[i] for i in batch)
            yield Share(mine or batch[:1], weight, self.epoch)


def evaluation_shares(batches: list[list[int]], rank: int, size: int) -> list[Share]:
    """Whole batches in turn, so that a recipe has the same batch on any number of processes. Repeats fill the end."""
    steps = -(-len(batches) // size)
    return [Share(batches[(step * size + rank) % len(batches)]) for step in range(steps)]
