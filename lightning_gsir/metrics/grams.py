"""Counting the n-grams of many texts at once, in numpy."""

from collections.abc import Hashable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

ORDERS = 4


def spread(starts: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For every item of every span: the span's index and the item's."""
    span = np.repeat(np.arange(len(starts)), lengths)
    return span, np.arange(len(span)) + (starts - lengths.cumsum() + lengths)[span]


def numbered(texts: Sequence[Sequence[Hashable]]) -> tuple[np.ndarray, np.ndarray, list]:
    """The words of all texts in a row, as places in a vocabulary; each text's length; and the vocabulary."""
    words = list(chain.from_iterable(texts))
    places = {word: place for place, word in enumerate(dict.fromkeys(words))}
    return np.fromiter(map(places.__getitem__, words), int), np.fromiter(map(len, texts), int), list(places)


def find(keys: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The indexes of those of `wanted` that are among the sorted `keys`, and their places there."""
    places = np.searchsorted(keys, wanted)
    found = np.flatnonzero(places < len(keys))
    found = found[keys[places[found]] == wanted[found]]
    return found, places[found]


class Grams(NamedTuple):
    """The distinct n-grams of each text, for one n, in order of text and then of n-gram."""

    text: np.ndarray
    gram: np.ndarray  # from 0; equal n-grams have equal numbers
    count: np.ndarray  # type: ignore[assignment]
    starts: np.ndarray  # for each number, a place in the row of words where that n-gram starts


def count_grams(words: np.ndarray, lengths: np.ndarray) -> Iterator[Grams]:
    """For n from 1 to 4. `words` and `lengths` are as `numbered` gives them."""
    text, at = np.repeat(np.arange(len(lengths)), lengths), np.arange(len(words))
    gram, ends, size = np.zeros_like(at), lengths.cumsum()[text], words.max(initial=0) + 1
    for last in range(ORDERS):
        fits = at + last < ends[at]
        at = at[fits]
        distinct, gram = np.unique(gram[fits] * size + words[at + last], return_inverse=True)
        starts = np.empty(len(distinct), int)
        starts[gram] = at
        keys, count = np.unique(text[at] * len(distinct) + gram, return_counts=True)
        yield Grams(*np.divmod(keys, max(len(distinct), 1)), count, starts)
