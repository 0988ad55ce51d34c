"""What the text says about each ordered pair of entities, before anything is learned."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from nltk.stem.snowball import EnglishStemmer

from lightning_gsir.graph.layout import line_of_words, sentence_of_words
from lightning_gsir.schema import FlowGraph

_BUCKET_STARTS = np.array([1, 2, 3, 4, 5, 7, 10, 15, 25, 40])
BUCKETS = 2 * len(_BUCKET_STARTS) + 1
_stem = lru_cache(maxsize=100_000)(EnglishStemmer().stem)


def bucket(distances: np.ndarray) -> np.ndarray:
    """Signed distances as numbers below `BUCKETS`: exact when near, coarse when far."""
    return np.searchsorted(_BUCKET_STARTS, abs(distances), side="right") * np.sign(distances) + len(_BUCKET_STARTS)


class EntityPairs:
    """Vectors are (entities,), and matrices (source, target). Entities may come in any order."""

    def __init__(self, graph: FlowGraph, types: Sequence[str]) -> None:
        words = graph.words
        self.start, self.end = np.array([(entity.start, entity.end) for entity in graph.entities]).T
        # A type that training never saw can be given only as a gold entity. It passes for the first.
        self.type = np.array([types.index(entity.type) if entity.type in types else 0 for entity in graph.entities])
        self.rank = self.start.argsort().argsort()
        self.sentence = np.array(sentence_of_words(graph))[self.start]
        self.line = np.array(line_of_words(graph))[self.start]
        self.stems = [tuple(map(_stem, words[entity.start : entity.end])) for entity in graph.entities]

        self.entities_apart = self.rank - self.rank[:, None]
        self.sentences_apart = self.sentence - self.sentence[:, None]
        self.forward = (self.entities_apart > 0).astype(int)
        self.words_apart = np.where(
            self.forward, self.start - self.end[:, None] + 1, self.end - self.start[:, None] - 1
        )
        self.types_between = self._between(np.eye(len(types), dtype=np.int16)[self.type])  # (source, target, types)
        self.match = self._matches()  # 3 for the same stems, 2 for the same last stem, 1 for any in common
        everyone = np.arange(len(self.type))
        self.like_target_between = self.types_between[everyone[:, None], everyone, self.type]
        self.like_source_between = self.like_target_between.T
        self.named_between = self._named_between()  # whether the source's name comes again before the target

    def _between(self, marks: np.ndarray) -> np.ndarray:
        through = marks[self.rank.argsort()].cumsum(0, dtype=marks.dtype)[self.rank]
        ahead = np.maximum((through - marks)[None] - through[:, None], 0)
        return ahead + ahead.swapaxes(0, 1)

    def _matches(self) -> np.ndarray:
        def same(keys: Sequence[object]) -> np.ndarray:
            numbers = np.array([keys.index(key) for key in keys])
            return numbers == numbers[:, None]

        columns = {stem: column for column, stem in enumerate({stem for stems in self.stems for stem in stems})}
        holds = np.zeros((len(self.stems), len(columns)), np.float32)
        for row, stems in enumerate(self.stems):
            holds[row, [columns[stem] for stem in stems]] = 1
        match = (holds @ holds.T > 0).astype(int) + same([stems[-1] for stems in self.stems]) + same(self.stems)
        np.fill_diagonal(match, 0)
        return match

    def _named_between(self) -> np.ndarray:
        named = (self.match > 0).astype(int)
        through = named[:, self.rank.argsort()].cumsum(1)[:, self.rank]
        own = through.diagonal()[:, None]
        return (np.where(self.forward, through - named - own, own - through) > 0).astype(int)
