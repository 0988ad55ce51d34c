"""The text and flow of a batch of changes, as a retriever's network takes them."""

from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

ANCESTORS = 8


def _nothing() -> Tensor:
    return torch.empty(0)


@dataclass
class Changes:
    """`C` changes, sorted by their depth in the recipe flow. An index of -1 stands for none."""

    words: Tensor  # (phrases, longest) token ids, padded with 0
    lengths: tuple[int, ...]  # of the phrases
    triples: Tensor  # (C, 3) the phrases of the action, the object and the destination
    sources: Tensor  # (C, 2) the changes that made the object and the destination
    ancestors: Tensor  # (C, ANCESTORS) those, then theirs, and so on
    levels: tuple[int, ...]  # how many changes have each depth
    phrases: tuple[str, ...] = ()  # as raw text, one for each row of `words`
    sentences: tuple[str, ...] = ()  # (C,) the text of each change's step, or else its three phrases
    extra: tuple[dict[str, Any], ...] = ()  # (C,) the `extra` of each change's recipe, and over it that of its step
    # The recipe's text around a change. These are for words only: a neighbour's before picture may be the answer.
    neighbours: Tensor = field(default_factory=_nothing)  # (C, 2) the changes just before and after it in its recipe
    recipes: Tensor = field(default_factory=_nothing)  # (C,) the place of each change's recipe in the batch
    # What a pretrained encoder makes of the text, under `data.text_encoder`. Each vector has length 1.
    phrase_vectors: Tensor = field(default_factory=_nothing)  # (phrases, text_width)
    sentence_vectors: Tensor = field(default_factory=_nothing)  # (C, text_width)


def rows_or_zeros(vectors: Tensor, indexes: Tensor) -> Tensor:
    """`vectors[indexes]`, with zeros where an index is -1."""
    return torch.nn.functional.embedding(indexes + 1, torch.nn.functional.pad(vectors, (0, 0, 1, 0)))
