"""The generators' one attention, and the two scopes that say who sees whom: a packed batch, and a decoding cache.

A key is visible if it stands before the first word, or no later than its query.
"""

from dataclasses import dataclass, field, replace
from typing import Protocol, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lightning_gsir.errors import UserError
from lightning_gsir.nn.packing import Packed, on_device, row_table, take

NEVER = 2**30  # the position of padding


class Scope(Protocol):
    def attend(self, attention: "Attention", queries: Tensor, source: Tensor | None) -> Tensor: ...


class Attention(nn.Module):
    """Multi-head attention without an output projection. Keys have no bias, since the softmax would cancel it."""

    def __init__(self, width: int, heads: int, dropout: float = 0.0) -> None:
        super().__init__()
        if heads < 1 or width < 1 or width % heads:
            raise UserError(f"The width {width} is not a multiple of the {heads} heads. Set --model.heads to fit.")
        self.heads = heads
        self.query, self.key, self.value = (
            nn.Linear(width, width),
            nn.Linear(width, width, bias=False),
            nn.Linear(width, width),
        )
        self.dropout = nn.Dropout(dropout)

    def forward(self, x: Tensor, source: Tensor | None, scope: Scope) -> Tensor:
        """Rows `x` (rows, width) read the rows `source`. A cache adds `source`, if any, to what it holds."""
        return scope.attend(self, self.query(x), source)

    def by_head(self, x: Tensor) -> Tensor:
        """(n, length, width) to (n, heads, length, width / heads)."""
        return x.unflatten(-1, (self.heads, -1)).transpose(1, 2)

    def mix(self, queries: Tensor, keys: Tensor, values: Tensor, at: Tensor, to: Tensor, first_word: int) -> Tensor:
        """(n · queries, width), from vectors by head, with the queries' positions `at` and the keys' `to`."""
        hidden = to[:, None, None, :] > at.clamp(min=first_word - 1)[:, None, :, None]
        bias = torch.where(hidden, -torch.inf, self.bias(queries, at, to))
        mixed = F.scaled_dot_product_attention(queries, keys, values, bias, self.dropout.p * self.training)
        return mixed.transpose(1, 2).flatten(2).flatten(0, 1)

    def bias(self, queries: Tensor, at: Tensor, to: Tensor) -> Tensor:
        """A term to add to the scores: the place for relative positions."""
        return queries.new_zeros(())


class Layout:
    """The scope in which each row of `queries` sees the rows of `keys` in its own sequence.

    Sequences are padded only here. On a CPU they go in groups of similar length; a GPU is faster with one group.
    """

    def __init__(self, queries: Packed, keys: Packed, first_word: int = NEVER) -> None:
        self.first_word = first_word
        sequences = np.unique(keys.owner)
        asking, asked = row_table(queries.owner, sequences), row_table(keys.owner, sequences)
        group = ((asked >= 0).sum(1) - 1) // (32 if keys.values.is_cpu else NEVER)
        members = [group == number for number in np.unique(group)] or [group == 0]
        asking_tables, asked_tables = ([_trimmed(table[rows]) for rows in members] for table in (asking, asked))
        self._at = [on_device(np.where(t >= 0, queries.position[t], NEVER - 1), keys.values) for t in asking_tables]
        self._to = [on_device(np.where(t >= 0, keys.position[t], NEVER), keys.values) for t in asked_tables]
        query_rows, key_rows = (np.concatenate(tables, axis=None) for tables in (asking_tables, asked_tables))
        unpadded = np.argsort(query_rows)[len(query_rows) - len(queries.owner) :]
        self._query_rows, self._key_rows, self._unpadded = (
            on_device(rows.clip(0), keys.values) for rows in (query_rows, key_rows, unpadded)
        )

    def attend(self, attention: Attention, queries: Tensor, source: Tensor | None) -> Tensor:
        return self.mix(attention, queries, attention.key(source), attention.value(source))

    def mix(self, attention: Attention, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        def grouped(x: Tensor, rows: Tensor, positions: list[Tensor]) -> list[Tensor]:
            parts = zip(x.index_select(0, rows).split([table.numel() for table in positions]), positions, strict=True)
            return [attention.by_head(part.unflatten(0, table.shape)) for part, table in parts]

        groups = zip(
            grouped(queries, self._query_rows, self._at),
            grouped(keys, self._key_rows, self._to),
            grouped(values, self._key_rows, self._to),
            self._at,
            self._to,
            strict=True,
        )
        return torch.cat([attention.mix(*group, self.first_word) for group in groups]).index_select(0, self._unpadded)


def _trimmed(table: np.ndarray) -> np.ndarray:
    return table[:, (table >= 0).any(0)]


@dataclass
class Cache:
    """The scope of decoding: `count` sequences, each with its stored context and `room` for words.

    `written` words are in place, and the decoding loop counts them. `carried` is for any other tensors that
    have a row for each sequence, such as a recurrent state.
    """

    count: int
    room: int
    device: torch.device
    first_word: int = 0
    written: int = 0
    carried: dict[str, Tensor] = field(default_factory=dict)
    _stored: dict[Attention, tuple[Tensor, ...]] = field(default_factory=dict)

    def store(self, attention: Attention, context: Packed) -> tuple[Tensor, Tensor]:
        """Keep the keys and values of `context`, and return them, packed."""
        keys, values = attention.key(context.values), attention.value(context.values)
        table = row_table(context.owner, np.unique(context.owner))
        self._keep(attention, keys, values, table, np.where(table >= 0, context.position[table], NEVER))
        return keys, values

    def _keep(self, attention: Attention, keys: Tensor, values: Tensor, table: np.ndarray, to: np.ndarray) -> None:
        words = np.tile(self.first_word + np.arange(self.room), (self.count, 1))
        table = np.hstack([table, np.full_like(words, -1)])
        padded = (attention.by_head(take(x, table)).contiguous() for x in (keys, values))
        self._stored[attention] = (*padded, on_device(np.hstack([to, words]), keys))

    def attend(self, attention: Attention, queries: Tensor, source: Tensor | None) -> Tensor:
        if attention not in self._stored:  # it has no context, and reads only words
            nothing = np.zeros((self.count, 0), int)
            self._keep(attention, queries, queries, nothing, nothing)
        keys, values, to = self._stored[attention]
        new = len(queries) // self.count
        end = to.shape[1] - self.room
        if source is not None:
            end += self.written + new
            for stored, projection in (keys, attention.key), (values, attention.value):
                stored[:, :, end - new : end] = attention.by_head(projection(source).view(self.count, new, -1))
        if 2 * end > to.shape[1]:  # a CPU's product would copy a slice, and the places yet to be written are hidden
            end = to.shape[1]
        first = self.first_word + self.written
        at = torch.arange(first, first + new, device=self.device)[None]
        queries = attention.by_head(queries.view(self.count, new, -1))
        return attention.mix(queries, keys[:, :, :end], values[:, :, :end], at, to[:, :end], self.first_word)

    def select(self, rows: Tensor) -> Self:
        """A cache of copies of those sequences."""
        return replace(
            self,
            count=len(rows),
            carried={name: tensor[rows] for name, tensor in self.carried.items()},
            _stored={key: tuple(x.index_select(0, rows) for x in stored) for key, stored in self._stored.items()},
        )
