"""Sequences of different lengths as the rows of one matrix, so that no layer computes on padding.

Every size is known on the host, and none depends on a tensor's values: nothing waits for a GPU, and all of it compiles.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor


def on_device(array: np.ndarray, like: Tensor) -> Tensor:
    return torch.from_numpy(array).to(like.device, non_blocking=like.is_cuda)


def owners(lengths: np.ndarray) -> np.ndarray:
    """[2, 3] gives [0, 0, 1, 1, 1]."""
    return np.repeat(np.arange(len(lengths)), lengths)


def counting(lengths: np.ndarray) -> np.ndarray:
    """[2, 3] gives [0, 1, 0, 1, 2]."""
    return np.arange(lengths.sum()) - np.repeat(lengths.cumsum() - lengths, lengths)


def take(values: Tensor, rows: np.ndarray) -> Tensor:
    """`values[rows]`, where -1, the mark of padding, gives the first row."""
    return values.index_select(0, on_device(rows.clip(0).ravel(), values)).view(*rows.shape, *values.shape[1:])


def scattered(values: Tensor, cells: Tensor, size: int, fill: int = 0) -> Tensor:
    """`size` rows, with `values[i]` in row `cells[i]`. Values for rows past the end are dropped."""
    return values.new_full((size + 1, *values.shape[1:]), fill).index_copy_(0, cells.clamp(max=size), values)[:size]


def gathered(values: Tensor, cells: Tensor) -> Tensor:
    """`values[cells]`, and the last row for cells past the end."""
    return values.index_select(0, cells.clamp(max=len(values) - 1))


@dataclass
class Places:
    """Row `i` has the slot `slot[i]` of the sequence `owner[i]`. A filler row's owner is `count`: nobody."""

    lengths: Tensor
    owner: Tensor
    slot: Tensor
    longest: int  # no sequence is longer

    @staticmethod
    def of(lengths: np.ndarray, like: Tensor) -> "Places":
        """Sequences that follow each other."""
        own, owner, slot = (on_device(array, like) for array in (lengths, owners(lengths), counting(lengths)))
        return Places(own, owner, slot, int(lengths.max(initial=1)))

    @staticmethod
    def even(count: int, length: int, like: Tensor) -> "Places":
        rows = torch.arange(count * length, device=like.device)
        return Places(rows.new_full((count,), length), rows // length, rows % length, length)

    @property
    def count(self) -> int:
        return len(self.lengths)

    @property
    def real(self) -> Tensor:
        """(count, longest): which slots have a row."""
        return torch.arange(self.longest, device=self.lengths.device) < self.lengths[:, None]

    def pad(self, rows: Tensor, fill: int = 0) -> Tensor:
        """From (rows, ...) to (count, longest, ...)."""
        cells = self.owner * self.longest + self.slot
        return scattered(rows, cells, self.count * self.longest, fill).unflatten(0, (self.count, self.longest))

    def unpad(self, padded: Tensor) -> Tensor:
        return gathered(padded.flatten(0, 1), self.owner * self.longest + self.slot)

    def of_owners(self, values: Tensor) -> Tensor:
        """From a value for each sequence to one for each row."""
        return gathered(values, self.owner)

    def means(self, rows: Tensor) -> Tensor:
        """(count, width). An empty sequence's is zero."""
        sums = rows.new_zeros(self.count + 1, rows.shape[1]).index_add_(0, self.owner, rows)
        return sums[:-1] / self.lengths.clamp(min=1)[:, None]

    def moved(self, to: Tensor, count: int) -> "Places":
        """Sequence `i` as number `to[i]` of `count`. If that is past their end, its rows become filler."""
        owner = torch.cat([to, to.new_full((1,), count)]).clamp(max=count)[self.owner]
        return Places(scattered(self.lengths, to, count), owner, self.slot, self.longest)


@dataclass
class Packed:
    """`values` (rows, width) in their `places`. A row's `position` decides what attention lets it see."""

    values: Tensor
    places: Places
    position: Tensor

    @staticmethod
    def of(values: Tensor, lengths: np.ndarray | Places) -> "Packed":
        """Sequences that follow each other, with the positions 0, 1, 2 and so on."""
        places = lengths if isinstance(lengths, Places) else Places.of(lengths, values)
        return Packed(values, places, places.slot)

    @staticmethod
    def join(parts: Sequence["Packed"]) -> "Packed":
        """Each sequence with its rows of the first part, then those of the second, and so on."""
        lengths, slots = parts[0].places.lengths, [parts[0].places.slot]
        for part in parts[1:]:
            slots.append(part.places.of_owners(lengths) + part.places.slot)
            lengths = lengths + part.places.lengths
        owner, longest = torch.cat([p.places.owner for p in parts]), sum(p.places.longest for p in parts)
        values, position = torch.cat([p.values for p in parts]), torch.cat([p.position for p in parts])
        return Packed(values, Places(lengths, owner, torch.cat(slots), longest), position)

    def holding(self, values: Tensor) -> "Packed":
        return Packed(values, self.places, self.position)

    def moved(self, to: Tensor, count: int) -> "Packed":
        return Packed(self.values, self.places.moved(to, count), self.position)

    def without_filler(self) -> "Packed":
        """The one method whose sizes depend on values."""
        places = self.places
        kept = (places.owner < places.count).nonzero()[:, 0]
        places = Places(places.lengths, places.owner[kept], places.slot[kept], max(1, int(places.lengths.max())))
        return Packed(self.values.index_select(0, kept), places, self.position[kept])

    def padded(self, count: int | None = None) -> tuple[Tensor, Tensor]:
        """(sequences, longest, width), and which slots are real. `count` keeps only so many sequences."""
        return self.places.pad(self.values)[:count], self.places.real[:count]
