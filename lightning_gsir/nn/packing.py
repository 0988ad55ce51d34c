"""Sequences of different lengths as the rows of one matrix, so that no layer computes on padding.

Which row belongs where is kept in numpy arrays on the host: no shape ever waits for a GPU.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor


def on_device(array: np.ndarray, like: Tensor) -> Tensor:
    return torch.from_numpy(array).to(like.device, non_blocking=True)


def owners(lengths: np.ndarray) -> np.ndarray:
    """[2, 3] gives [0, 0, 1, 1, 1]."""
    return np.repeat(np.arange(len(lengths)), lengths)


def counting(lengths: np.ndarray) -> np.ndarray:
    """[2, 3] gives [0, 1, 0, 1, 2]."""
    return np.arange(lengths.sum()) - np.repeat(lengths.cumsum() - lengths, lengths)


def row_table(owner: np.ndarray, sequences: np.ndarray) -> np.ndarray:
    """(sequences, longest): the row numbers of each of the sorted `sequences`, then -1."""
    lengths = np.bincount(np.searchsorted(sequences, owner), minlength=len(sequences))
    filled = np.arange(lengths.max(initial=0)) < lengths[:, None]
    table = np.full(filled.shape, -1)
    table[filled] = np.argsort(owner, kind="stable")
    return table


def take(values: Tensor, rows: np.ndarray) -> Tensor:
    """`values[rows]`, where -1, the mark of padding, gives the first row."""
    return values.index_select(0, on_device(rows.clip(0).ravel(), values)).view(*rows.shape, *values.shape[1:])


@dataclass
class Packed:
    """Row `i` of `values` (rows, width) stands at `position[i]` of the sequence `owner[i]`, in any order."""

    values: Tensor
    owner: np.ndarray
    position: np.ndarray

    @staticmethod
    def of(values: Tensor, lengths: np.ndarray) -> "Packed":
        """Sequences that follow each other."""
        return Packed(values, owners(lengths), counting(lengths))

    @staticmethod
    def join(parts: Sequence["Packed"]) -> "Packed":
        return Packed(
            torch.cat([part.values for part in parts]),
            np.concatenate([part.owner for part in parts]),
            np.concatenate([part.position for part in parts]),
        )

    def holding(self, values: Tensor) -> "Packed":
        return Packed(values, self.owner, self.position)

    def where(self, mask: np.ndarray) -> "Packed":
        return Packed(take(self.values, np.flatnonzero(mask)), self.owner[mask], self.position[mask])

    def split(self, group: np.ndarray) -> list["Packed"]:
        """The rows of group 0, those of group 1, and so on. Unlike many calls of `where`, it has one backward pass."""
        order, sizes = np.argsort(group, kind="stable"), np.bincount(group)
        parts = zip(take(self.values, order).split(sizes.tolist()), np.split(order, sizes.cumsum()[:-1]), strict=True)
        return [Packed(values, self.owner[rows], self.position[rows]) for values, rows in parts]

    def padded(self, count: int | None = None, only: np.ndarray | slice = slice(None)) -> tuple[Tensor, Tensor]:
        """(sequences, longest, width), and which places are real.

        It has `count` sequences, or else those that have rows; `only` picks among them.
        """
        table = row_table(self.owner, np.unique(self.owner) if count is None else np.arange(count))[only]
        return take(self.values, table), on_device(table >= 0, self.values)
