"""From alignments to scores, with the parameters of METEOR 1.5's English ranking task."""

from collections.abc import Sequence

import numpy as np

from lightning_gsir.metrics.grams import spread
from lightning_gsir.metrics.meteor.alignment import align
from lightning_gsir.metrics.meteor.matches import Sentences
from lightning_gsir.metrics.meteor.normalise import normalise

ALPHA, BETA, GAMMA, DELTA = 0.85, 0.2, 0.6, 0.75
WEIGHTS = np.array([1.0, 0.6, 0.8, 0.6])  # exact, stem, synonym, paraphrase
_WORD_WEIGHTS = np.array([DELTA, 1 - DELTA])  # content words, function words
_BATCH_CELLS = 500_000  # reference words times hypothesis words, summed over the pairs that are aligned together

# The columns of the statistics. The first four are sums of the words' weights.
REFERENCE, HYPOTHESIS, REFERENCE_MATCHED, HYPOTHESIS_MATCHED, MATCHED_WORDS, CHUNKS = range(6)


def meteor(hypotheses: Sequence[str], references: Sequence[Sequence[str]]) -> float:
    """The score of a corpus, from 0 to 1: each hypothesis takes its best reference, and the statistics are pooled."""
    statistics = pair_statistics([(h, r) for h, own in zip(hypotheses, references, strict=True) for r in own])
    scores = score(statistics)
    ends = np.cumsum([len(own) for own in references])
    best = [start + scores[start:end].argmax() for start, end in zip([0, *ends], ends, strict=False)]
    return float(score(statistics[best].sum(axis=0)))


def score(statistics: np.ndarray) -> np.ndarray:
    """(..., 6) to (...): the weighted harmonic mean of precision and recall, less a penalty for fragmentation."""
    reference, hypothesis, reference_matched, hypothesis_matched, matched_words, chunks = statistics.T
    with np.errstate(invalid="ignore", divide="ignore"):
        precision, recall = hypothesis_matched / hypothesis, reference_matched / reference
        mean = precision * recall / (ALPHA * precision + (1 - ALPHA) * recall)
        return np.nan_to_num(mean * (1 - GAMMA * (2 * chunks / matched_words) ** BETA)).T


def pair_statistics(pairs: Sequence[tuple[str, str]]) -> np.ndarray:
    """(pairs, 6) for pairs of a hypothesis and a reference. Rows add up to the statistics of a set of pairs.

    Each call looks up every word, so ask for all the pairs at once.
    """
    places: dict[tuple[str, ...], int] = {}
    texts = dict.fromkeys(text for pair in pairs for text in pair)
    place = {text: places.setdefault(tuple(normalise(text)), len(places)) for text in texts}
    sentences = Sentences(list(places))
    keys = np.array([place[reference] * len(places) + place[hypothesis] for hypothesis, reference in pairs], int)
    keys, rows = np.unique(keys, return_inverse=True)
    distinct = np.column_stack(np.divmod(keys, len(places)))
    by_length = np.argsort(sentences.lengths[distinct[:, 0]], kind="stable")
    cells = (sentences.lengths[distinct[by_length]] + 10).prod(axis=1).cumsum()
    statistics = np.zeros((len(distinct), 6))
    for batch in np.split(by_length, np.flatnonzero(np.diff(cells // _BATCH_CELLS)) + 1):
        if len(batch):
            statistics[batch] = _statistics(distinct[batch], sentences)
    return statistics[rows]


def _statistics(pairs: np.ndarray, sentences: Sentences) -> np.ndarray:
    """`pairs` is (pairs, 2): the places of a reference and a hypothesis among the sentences."""
    lengths = sentences.lengths[pairs]
    chosen, chunks = align(sentences.matches(pairs), lengths)
    statistics = np.zeros((len(pairs), 6))
    for side, (starts, sizes) in (REFERENCE, chosen.T[1:3]), (HYPOTHESIS, chosen.T[3:5]):
        first_words = sentences.starts[pairs[:, side]]
        owner, words = spread(first_words, lengths[:, side])
        statistics[:, side] = np.bincount(owner, _WORD_WEIGHTS[sentences.is_function[words]], len(pairs))
        match, words = spread(first_words[chosen[:, 0]] + starts, sizes)
        owner, matched = chosen[match, 0], _WORD_WEIGHTS[sentences.is_function[words]] * WEIGHTS[chosen[match, 5]]
        statistics[:, REFERENCE_MATCHED + side] = np.bincount(owner, matched, len(pairs))
        statistics[:, MATCHED_WORDS] += np.bincount(owner, minlength=len(pairs))
    whole = (statistics[:, MATCHED_WORDS] == lengths.sum(axis=1)) & (chunks == 1)  # is not fragmented at all
    statistics[:, CHUNKS] = np.where(whole, 0, chunks)
    return statistics
