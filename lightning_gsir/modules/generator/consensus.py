"""Minimum Bayes risk decoding: of sampled sentences, choose the paragraph that agrees best with further samples.

Agreement is CIDEr-D's: a cosine of clipped n-gram counts, weighted by rarity, with a penalty on the length.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import chain, pairwise

import numpy as np

from lightning_gsir.datamodules.procedure import ProcedureSpec
from lightning_gsir.metrics.grams import ORDERS, count_grams, numbered
from lightning_gsir.text.tokenizers import UNK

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
    copies = Counter(sentences)
    table = _Table(list(copies), [], rarity)
    weighted = np.zeros((len(copies), len(table.rarity)))
    weighted[table.sentence, table.gram] = table.count * table.rarity[table.gram]
    pairs = np.zeros((len(copies), len(copies)))
    for order in range(ORDERS):
        own = weighted[:, table.order == order]
        norms = np.linalg.norm(own, axis=1).clip(1e-9)
        pairs += np.array([(np.minimum(row, own) * own).sum(1) for row in own]) / np.outer(norms, norms)
    pairs *= np.exp(-((table.lengths[:, None] - table.lengths) ** 2) / (2 * _LENGTH_VARIANCE))
    totals = dict(zip(copies, pairs @ list(copies.values()) - pairs.diagonal(), strict=True))
    return np.array([totals[words] for words in sentences])


def choose_paragraph(candidates: Samples, references: Samples, rarity: Callable[[Words], float]) -> list[int]:
    """For each step, the index of one of its candidates. Steps are chosen in turn, each given the others' choices."""
    distinct = [list(dict.fromkeys(step)) for step in candidates]
    firsts = np.cumsum([0, *map(len, distinct)])
    table = _Table(list(chain(*distinct)), list(chain(*references)), rarity)
    weight, paragraphs = table.rarity**2, len(references[0])
    gain = weight * _expected_matches(table, firsts[-1], paragraphs)
    lengths = table.lengths[firsts[-1] :].reshape(-1, paragraphs).sum(0)
    mean_length, variance = lengths.mean(), lengths.var() + _LENGTH_VARIANCE
    used, rows = np.zeros(len(weight), int), np.searchsorted(table.sentence, np.arange(firsts[-1] + 1))

    def added(first: int, end: int) -> np.ndarray:
        """(2, sentences, orders): what each of these would add to the gain and the squared norm of what is `used`."""
        own = slice(rows[first], rows[end])
        gram, cell = table.gram[own], (table.sentence[own] - first) * ORDERS + table.order[table.gram[own]]
        before, after = used[gram], used[gram] + table.count[own]
        gains = gain[np.minimum(after, _MOST_REPEATS), gram] - gain[np.minimum(before, _MOST_REPEATS), gram]
        changes = gains, (after**2 - before**2) * weight[gram]
        return np.reshape([np.bincount(cell, change, (end - first) * ORDERS) for change in changes], (2, -1, ORDERS))

    def use(sentence: int, times: int) -> None:
        own = slice(rows[sentence], rows[sentence + 1])
        used[table.gram[own]] += times * table.count[own]

    chosen, total = firsts[:-1].copy(), np.zeros((2, ORDERS))
    for sentence in chosen:
        total += added(sentence, sentence + 1)[:, 0]
        use(sentence, 1)
    for _ in range(_SWEEPS):
        earlier = chosen.copy()
        for step, (first, end) in enumerate(pairwise(firsts)):
            use(chosen[step], -1)
            options = added(first, end)
            options = options + (total - options[:, chosen[step] - first])[:, None]
            sizes = table.lengths[chosen].sum() - table.lengths[chosen[step]] + table.lengths[first:end]
            cosines = (options[0] / np.sqrt(options[1].clip(1e-9))).sum(1)
            best = np.argmax(cosines * np.exp(-((sizes - mean_length) ** 2) / (2 * variance)))
            chosen[step], total = first + best, options[:, best]
            use(chosen[step], 1)
        if (chosen == earlier).all():
            break
    return [step.index(own[k]) for step, own, k in zip(candidates, distinct, chosen - firsts[:-1], strict=True)]


class _Table:
    """Rows of a `sentence`, a `gram` and its `count`, in order of sentence: the candidates, and then the references.

    It has only the candidates' n-grams, since no other can be matched. Each has a `rarity`, and an `order` from 0.
    """

    def __init__(self, candidates: list[Words], references: list[Words], rarity: Callable[[Words], float]) -> None:
        sentences = candidates + references
        words, self.lengths, _ = numbered(sentences)
        in_a_row, parts, grams = tuple(chain(*sentences)), [], list[Words]()
        for size, found in enumerate(count_grams(words, self.lengths), 1):
            wanted = np.zeros(len(found.starts), bool)
            wanted[found.gram[found.text < len(candidates)]] = True
            rows = np.stack([found.text, wanted.cumsum()[found.gram] - 1 + len(grams), found.count])
            parts.append(rows.compress(wanted[found.gram], axis=1))
            grams += [in_a_row[start : start + size] for start in found.starts[wanted].tolist()]
        rows = np.hstack(parts)
        self.sentence, self.gram, self.count = rows.take(np.argsort(rows[0], kind="stable"), axis=1)
        self.rarity, self.order = np.fromiter(map(rarity, grams), float), np.fromiter(map(len, grams), int) - 1


def _expected_matches(table: _Table, first: int, paragraphs: int) -> np.ndarray:
    """(uses, n-grams): the mean clipped product of counts, for 0, 1... uses. The k-th references make a paragraph."""
    own = slice(np.searchsorted(table.sentence, first), None)
    keys = table.gram[own] * paragraphs + (table.sentence[own] - first) % paragraphs
    keys, counts = np.unique(np.repeat(keys, table.count[own]), return_counts=True)
    matches = (np.minimum(counts, uses) * counts / paragraphs for uses in range(_MOST_REPEATS + 1))
    return np.array([np.bincount(keys // paragraphs, each, len(table.rarity)) for each in matches])
