"""BLEU, ROUGE-L and CIDEr-D as pycocoevalcap defines them, from 0 to 1, for texts whose words are parted by spaces."""

from collections.abc import Iterator, Sequence
from statistics import fmean

import numpy as np

from lightning_gsir.metrics.grams import ORDERS, Grams, count_grams, find, numbered

Texts = Sequence[str]
_TINY, _SMALL = 1e-15, 1e-9  # pycocoevalcap's smoothing of BLEU's ratios
_ROUGE_BETA, _CIDER_SIGMA = 1.2, 6


class _Samples:
    """The hypotheses, and after them all references, as one list of texts."""

    def __init__(self, hypotheses: Texts, references: Sequence[Texts]) -> None:
        self.count, self.references = len(hypotheses), np.fromiter(map(len, references), int)
        self.sample = np.concatenate([np.arange(self.count), np.repeat(np.arange(self.count), self.references)])
        texts = [*hypotheses, *(text for own in references for text in own)]
        self.words, self.lengths, _ = numbered([text.split() for text in texts])

    def shared(self) -> Iterator[tuple[Grams, np.ndarray, np.ndarray]]:
        """For each order: its n-grams, and the pairs of rows in which a hypothesis and its reference have the same."""
        for grams in count_grams(self.words, self.lengths):
            keys = self.sample[grams.text] * len(grams.starts) + grams.gram
            first_reference = np.searchsorted(grams.text, self.count)
            theirs, ours = find(keys[:first_reference], keys[first_reference:])
            yield grams, ours, theirs + first_reference


def bleu(hypotheses: Texts, references: Sequence[Texts]) -> list[float]:
    """BLEU-1 to 4, with the closest reference length."""
    samples, precisions = _Samples(hypotheses, references), []
    for grams, ours, theirs in samples.shared():
        most = np.zeros_like(grams.count)
        np.maximum.at(most, ours, grams.count[theirs])
        written = grams.count[grams.text < samples.count].sum()
        precisions.append((np.minimum(most, grams.count).sum() + _TINY) / (written + _SMALL))
    own, others = np.split(samples.lengths, [samples.count])
    owner = samples.sample[samples.count :]
    by_closeness = np.lexsort((others, abs(others - own[owner]), owner))
    closest = others[by_closeness[samples.references.cumsum() - samples.references]]
    brevity = min(0, 1 - (closest.sum() + _SMALL) / (own.sum() + _TINY))
    return (np.cumprod(precisions) ** (1 / np.arange(1, ORDERS + 1)) * np.exp(brevity)).tolist()


def cider(hypotheses: Texts, references: Sequence[Texts], corpora: np.ndarray | None = None) -> np.ndarray:
    """Each hypothesis's CIDEr-D, which may reach 10. The document frequencies are those of these references.

    `corpora` gives each hypothesis a number. Those with the same one are scored as if there were no others.
    """
    samples = _Samples(hypotheses, references)
    corpora = np.zeros(samples.count, int) if corpora is None else corpora
    corpus_of_word = np.repeat(corpora[samples.sample], samples.lengths)
    samples.words += corpus_of_word * (samples.words.max(initial=0) + 1)  # so that two corpora share no n-gram
    texts, documents = len(samples.sample), np.bincount(corpora)
    cosines = np.zeros(texts)  # of each reference with its hypothesis, summed over the orders
    for grams, ours, theirs in samples.shared():
        size, in_reference = len(grams.starts), grams.text >= samples.count
        seen = np.sort(samples.sample[grams.text[in_reference]] * size + grams.gram[in_reference])
        frequency = np.bincount(seen[np.diff(seen, prepend=-1) > 0] % size, minlength=size)
        weights = grams.count * np.log(documents[corpus_of_word[grams.starts]] / frequency.clip(1))[grams.gram]
        norms = np.sqrt(np.bincount(grams.text, weights**2, texts))
        products = np.bincount(grams.text[theirs], np.minimum(weights[ours], weights[theirs]) * weights[theirs], texts)
        cosines += products / np.where(products > 0, norms * norms[samples.sample], 1)
    bigrams = (samples.lengths - 1).clip(0)  # pycocoevalcap takes their number for the length
    cosines *= np.exp(-((bigrams - bigrams[samples.sample]) ** 2) / (2 * _CIDER_SIGMA**2))
    return 10 / ORDERS * np.bincount(samples.sample, cosines) / samples.references


def rouge_l(hypotheses: Texts, references: Sequence[Texts]) -> float:
    """Precision and recall each take their best reference. An empty text counts as one empty word."""

    def one(hypothesis: str, own: Texts) -> float:
        ours, theirs = hypothesis.split(" "), [text.split(" ") for text in own]
        common = [_longest_common_subsequence(ours, words) for words in theirs]
        precision, recall = max(common) / len(ours), max(n / len(w) for n, w in zip(common, theirs, strict=True))
        return precision and (1 + _ROUGE_BETA**2) * precision * recall / (recall + _ROUGE_BETA**2 * precision)

    return fmean(map(one, hypotheses, references))


def _longest_common_subsequence(first: Sequence[str], second: Sequence[str]) -> int:
    """Its length. A whole row of the usual table is the bits of one integer, with a zero wherever the row rises."""
    places: dict[str, int] = {}
    for place, word in enumerate(first):
        places[word] = places.get(word, 0) | 1 << place
    row = ones = (1 << len(first)) - 1
    for word in second:
        matched = row & places.get(word, 0)
        row = ((row + matched) | (row - matched)) & ones
    return len(first) - row.bit_count()
