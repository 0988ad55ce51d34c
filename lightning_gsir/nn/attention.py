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
from lightning_gsir.nn.packing import Packed, Places, gathered, scattered

NEVER = 2**30  # the position of padding
HIDDEN = -3e4  # added to a score. Unlike infinity it gives an empty sequence no NaN, and it fits in float16.
_ALIGNED = 8  # a GPU's fused attention copies a mask whose length is no multiple of this
_SIMILAR = 32  # on a CPU, the lengths within a group differ by less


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
        bias = torch.where(hidden, HIDDEN, self.bias(queries, at, to))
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
        groups = None
        if keys.values.is_cpu and not torch.compiler.is_compiling():
            size = (keys.places.lengths.numpy() - 1) // _SIMILAR
            groups = [size == own for own in np.unique(size)]
        self._asking, self._asked = _Padding(queries.places, groups), _Padding(keys.places, groups)
        self._at, self._to = self._asking.pad(queries.position, NEVER), self._asked.pad(keys.position, NEVER)
        self.first_word = first_word

    def attend(self, attention: Attention, queries: Tensor, source: Tensor | None) -> Tensor:
        return self.mix(attention, queries, attention.key(source), attention.value(source))

    def mix(self, attention: Attention, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        padded = self._asking.pad(queries), self._asked.pad(keys), self._asked.pad(values)
        mixed = [
            attention.mix(attention.by_head(q), attention.by_head(k), attention.by_head(v), at, to, self.first_word)
            for q, k, v, at, to in zip(*padded, self._at, self._to, strict=True)
        ]
        return gathered(torch.cat(mixed) if len(mixed) > 1 else mixed[0], self._asking.cells)


class _Padding:
    """The rows' cells in padded tables, one for each group of sequences, that are laid end to end."""

    def __init__(self, places: Places, groups: list[np.ndarray] | None) -> None:
        if groups is None:
            self.shapes = [(places.count, _aligned(places.longest))]
            self.cells = places.owner * self.shapes[0][1] + places.slot
            return
        self.shapes, lengths, starts = [], places.lengths.numpy(), np.zeros(places.count + 1, int)
        for members in groups:
            count, longest = int(members.sum()), int(lengths[members].max(initial=1))
            starts[:-1][members] = starts[-1] + longest * np.arange(count)
            starts[-1] += count * longest
            self.shapes.append((count, longest))
        self.cells = torch.from_numpy(starts)[places.owner] + places.slot

    def pad(self, rows: Tensor, fill: int = 0) -> list[Tensor]:
        sizes = [count * longest for count, longest in self.shapes]
        whole = scattered(rows, self.cells, sum(sizes), fill)
        parts = whole.split(sizes) if len(sizes) > 1 else [whole]
        return [part.unflatten(0, shape) for part, shape in zip(parts, self.shapes, strict=True)]


def _aligned(length: int) -> int:
    return -(-length // _ALIGNED) * _ALIGNED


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
    stored: dict[Attention, tuple[Tensor, ...]] = field(default_factory=dict)  # keys, values and their positions

    def next_places(self, words: int = 1) -> Tensor:
        """Where in their sentences the next words go."""
        return torch.arange(words, device=self.device) + self.written

    def store(self, attention: Attention, context: Packed, with_words: bool = True) -> tuple[Tensor, Tensor]:
        """Keep the keys and values of `context`, and return them, packed. Places for the words come last."""
        keys, values = attention.key(context.values), attention.value(context.values)
        places = replace(context.places, longest=_aligned(context.places.longest + self.room * with_words))
        to = places.pad(context.position, NEVER)
        if with_words:
            to[:, -self.room :] = self.first_word + torch.arange(self.room, device=self.device)
        self.stored[attention] = (*(attention.by_head(places.pad(x)).contiguous() for x in (keys, values)), to)
        return keys, values

    def attend(self, attention: Attention, queries: Tensor, source: Tensor | None) -> Tensor:
        keys, values, to = self.stored[attention]
        places, context = self.next_places(len(queries) // self.count), to.shape[1] - self.room
        if source is not None:
            for stored, projection in (keys, attention.key), (values, attention.value):
                stored[:, :, context + places] = attention.by_head(projection(source).unflatten(0, (self.count, -1)))
            # The places yet to be written are hidden anyway. Cutting them off costs a CPU a copy, and must save more.
            if isinstance(self.written, int) and 2 * (end := context + self.written + len(places)) < to.shape[1]:
                keys, values, to = keys[:, :, :end], values[:, :, :end], to[:, :end]
        queries = attention.by_head(queries.unflatten(0, (self.count, -1)))
        return attention.mix(queries, keys, values, self.first_word + places[None], to, self.first_word)

    def select(self, rows: Tensor) -> Self:
        """A cache of copies of those sequences."""
        return replace(
            self,
            count=len(rows),
            carried={name: tensor[rows] for name, tensor in self.carried.items()},
            stored={key: tuple(x.index_select(0, rows) for x in stored) for key, stored in self.stored.items()},
        )
