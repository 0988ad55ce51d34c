"""Minimum Bayes risk decoding: of sampled sentences, choose the paragraph that agrees best with further samples.

Agreement is CIDEr-D's: a cosine of clipped n-gram counts, weighted by rarity, with a penalty on the length.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import chain

import numpy as np

from lightning_gsir.datamodules.procedure import ProcedureSpec
from lightning_gsir.text.tokenizers import UNK

_ORDERS = 4
_MOST_REPEATS = 4  # further repeats of an n-gram gain nothing
_LENGTH_VARIANCE = 36
_SWEEPS = 3

Words = tuple[str, ...]
Samples = Sequence[Sequence[Words]]  # for each step its sentences; as references, equally many


def gram_rarity(spec: ProcedureSpec, gram: Words) -> float:
    """An n-gram's inverse document frequency, guessed from its words'."""
    rarity = spec.statistics.word_rarity
    return min(rarity[UNK], sum(rarity[i] for i in spec.built_tokenizer.ids(gram)) + 0.7 * (len(gram) - 1))


def agreement(sentences: Sequence[Words], rarity: Callable[[Words], float]) -> np.ndarray:
    """For each of one step's sampled sentences, its summed agreement with the others."""
    columns: dict[Words, int] = {}
    copies = Counter(sentences)
    step = _Step(list(copies), columns, grow=True)
    weighted, orders = step.counts * [rarity(gram) for gram in columns], np.array([len(gram) for gram in columns])
    pairs = np.zeros((len(copies), len(copies)))
    for order in range(1, _ORDERS + 1):
        own = weighted[:, orders == order]
        norms = np.linalg.norm(own, axis=1).clip(1e-9)
        pairs += np.array([(np.minimum(row, own) * own).sum(1) for row in own]) / np.outer(norms, norms)
    pairs *= np.exp(-((step.lengths[:, None] - step.lengths) ** 2) / (2 * _LENGTH_VARIANCE))
    totals = dict(zip(copies, pairs @ list(copies.values()) - pairs.diagonal(), strict=True))
    return np.array([totals[words] for words in sentences])


def choose_paragraph(candidates: Samples, references: Samples, rarity: Callable[[Words], float]) -> list[int]:
    """For each step, the index of one of its candidates. Steps are chosen in turn, each given the others' choices."""
    columns: dict[Words, int] = {}
    steps = [_Step(sentences, columns, grow=True) for sentences in candidates]
    judges = [_Step(sentences, columns, grow=False) for sentences in references]
    weight = np.array([rarity(gram) ** 2 for gram in columns])
    order = np.eye(_ORDERS)[[len(gram) - 1 for gram in columns]]

    paragraphs = np.zeros((len(references[0]), len(columns)), int)  # the k-th references make the k-th paragraph
    for judge in judges:
        paragraphs[:, judge.columns] += judge.counts
    # What an n-gram is expected to gain when it is used 0, 1, 2... times.
    gain = weight * [(np.minimum(paragraphs, uses) * paragraphs).mean(0) for uses in range(_MOST_REPEATS + 1)]
    lengths = np.sum([judge.lengths for judge in judges], axis=0)
    mean_length, variance = lengths.mean(), lengths.var() + _LENGTH_VARIANCE

    def totals(counts: np.ndarray, at: np.ndarray) -> np.ndarray:
        """(2, ..., orders): the gain and the squared norm of these counts of the n-grams `at`."""
        return np.stack([gain[counts.clip(max=_MOST_REPEATS), at], counts**2 * weight[at]]) @ order[at]

    chosen, used = [0] * len(steps), np.zeros(len(columns), int)
    for step in steps:
        used[step.columns] += step.counts[0]
    total, length = totals(used, np.arange(len(columns))), sum(step.lengths[0] for step in steps)
    for _ in range(_SWEEPS):
        before = list(chosen)
        for index, step in enumerate(steps):
            counts = used[step.columns] - step.counts[chosen[index]] + step.counts
            options = totals(counts, step.columns)
            options += (total - options[:, chosen[index]])[:, None]
            sizes = length - step.lengths[chosen[index]] + step.lengths
            cosines = (options[0] / np.sqrt(options[1].clip(1e-9))).sum(1)
            best = chosen[index] = int(np.argmax(cosines * np.exp(-((sizes - mean_length) ** 2) / (2 * variance))))
            used[step.columns], total, length = counts[best], options[:, best], sizes[best]
        if chosen == before:
            break
    return chosen


class _Step:
    """The counts (sentences, n-grams) of a step's sentences, and those n-grams' places among `columns`.

    Only candidates `grow` the columns: an n-gram that none of them has cannot be matched.
    """

    def __init__(self, sentences: Sequence[Words], columns: dict[Words, int], grow: bool) -> None:
        def places(words: Words) -> list[int]:
            grams = (words[i : i + size] for size in range(1, _ORDERS + 1) for i in range(len(words) - size + 1))
            return [columns.setdefault(gram, len(columns)) for gram in grams if grow or gram in columns]

        distinct = {words: places(words) for words in dict.fromkeys(sentences)}
        rows = [distinct[words] for words in sentences]
        self.columns, own = np.unique(np.fromiter(chain(*rows), int), return_inverse=True)
        self.counts = np.zeros((len(rows), len(self.columns)), int)
        np.add.at(self.counts, (np.repeat(np.arange(len(rows)), [len(row) for row in rows]), own), 1)
        self.lengths = np.array([len(words) for words in sentences])
