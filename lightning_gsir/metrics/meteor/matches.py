"""Every way in which part of a hypothesis can match part of a reference, for many pairs at once."""

from collections.abc import Sequence

import numpy as np

from lightning_gsir import limits
from lightning_gsir.errors import UserError
from lightning_gsir.metrics.grams import numbered, spread
from lightning_gsir.metrics.meteor.lexicon import PARAPHRASES, same_stem, synonyms, word_list
from lightning_gsir.metrics.meteor.paraphrases import LONGEST, SpanHashes, paraphrases_among

EXACT, STEM, SYNONYM, PARAPHRASE = range(4)
_BACKWARD = PARAPHRASE + 1  # a paraphrase that the table lists under the hypothesis's phrase
_SIEVE = 2**22


class Sentences:
    """Sentences' words and phrases, and the relations by which two of those match.

    A `use` is one distinct phrase of one sentence. It has one or more `spans`: a start in the sentence, and a length.
    """

    def __init__(self, sentences: Sequence[Sequence[str]]) -> None:
        self.sentences = sentences
        words, self.lengths, vocabulary = numbered(sentences)
        self.starts = self.lengths.cumsum() - self.lengths
        function_words = set(word_list("function/english.words"))
        self.is_function = np.array([word in function_words for word in vocabulary], int)[words]

        sentence, place = spread(np.zeros_like(self.lengths), self.lengths)
        first, size = spread(np.ones_like(place), np.minimum(self.lengths[sentence] - place, LONGEST))
        hashes, phrase = np.unique(_phrase_hashes(sentences, words, vocabulary, first, size), return_inverse=True)
        self.phrases, of_word = len(hashes), np.zeros(len(vocabulary), int)
        of_word[words] = phrase[size == 1]
        paraphrases = np.stack(paraphrases_among(PARAPHRASES, hashes))
        related = of_word[same_stem(vocabulary)], of_word[synonyms(vocabulary)]
        self._index_relations([np.stack([of_word, of_word]), *related, paraphrases, paraphrases[::-1]])

        kept = (size == 1) | np.isin(phrase, paraphrases, kind="table")
        self._index_uses(sentence[first[kept]], phrase[kept], np.stack([place[first[kept]], size[kept]]))

    def _index_relations(self, by_kind: list[np.ndarray]) -> None:
        """Each kind's are (2, relations): a phrase of a reference, and one of a hypothesis."""
        theirs, ours = np.hstack(by_kind)
        keys = theirs * self.phrases + ours
        self.ranks = np.argsort(keys)  # of one phrase's paraphrases, the table's first has the lowest
        self.relations = keys[self.ranks]
        self.kinds = np.repeat(np.arange(len(by_kind)), [own.shape[1] for own in by_kind])[self.ranks]
        self.maybe_related = np.zeros(_SIEVE, bool)
        self.maybe_related[keys % _SIEVE] = True

    def _index_uses(self, sentence: np.ndarray, phrase: np.ndarray, spans: np.ndarray) -> None:
        keys = sentence * self.phrases + phrase
        self.spans = spans[:, np.argsort(keys)]
        keys, self.span_counts = np.unique(keys, return_counts=True)
        sentence, self.phrase = np.divmod(keys, max(self.phrases, 1))
        self.use_counts = np.bincount(sentence, minlength=len(self.lengths))
        self.first_span, self.first_use = (counts.cumsum() - counts for counts in (self.span_counts, self.use_counts))

    def matches(self, pairs: np.ndarray) -> np.ndarray:
        """For (pairs, 2) references and hypotheses: rows of the pair, a span of each of its two sentences, and a kind.

        Those that start at one word of a reference come in the order in which the original program tries them.
        """
        pair, theirs, ours, relation = self._related_uses(pairs)
        self._check_size(
            pairs, pair, self.span_counts[theirs] * self.span_counts[ours] * (self.kinds[relation] < PARAPHRASE)
        )
        row, theirs, ours = _product(self.first_span, self.span_counts, theirs, ours)
        pair, kind, rank = pair[row], self.kinds[relation[row]], self.ranks[relation[row]]
        (start, length), (our_start, our_length) = self.spans[:, theirs], self.spans[:, ours]
        within_kind = np.where(kind == PARAPHRASE, [length, rank, our_start], [our_start, our_length, rank])
        order = np.lexsort([*within_kind[::-1], (pair * self.lengths.max() + start) * (_BACKWARD + 1) + kind])
        return np.column_stack([pair, start, length, our_start, our_length, kind.clip(max=PARAPHRASE)])[order]

    def _related_uses(self, pairs: np.ndarray) -> tuple[np.ndarray, ...]:
        """Rows of a pair, a use in its reference, a use in its hypothesis, and a relation between their phrases."""
        pair, theirs, ours = _product(self.first_use, self.use_counts, *pairs.T)
        keys = self.phrase[theirs] * self.phrases + self.phrase[ours]
        likely = np.flatnonzero(self.maybe_related[keys & (_SIEVE - 1)])
        first, end = (np.searchsorted(self.relations, keys[likely], side) for side in ("left", "right"))
        row, relation = spread(first, end - first)
        row = likely[row]
        kept = (self.kinds[relation] == EXACT) | (pairs[:, 0] != pairs[:, 1])[pair[row]]  # equal sentences need no more
        return pair[row[kept]], theirs[row[kept]], ours[row[kept]], relation[kept]

    def _check_size(self, pairs: np.ndarray, pair: np.ndarray, counts: np.ndarray) -> None:
        for hypothesis in pairs[np.bincount(pair, counts, len(pairs)) > limits.METEOR_MATCHES, 1]:
            raise UserError(
                f"The text '{' '.join(self.sentences[hypothesis][:8])} ...' matches its reference in more ways than "
                f"METEOR's limit of {limits.METEOR_MATCHES:,}. Score by sentence."
            )


def _product(firsts: np.ndarray, counts: np.ndarray, left: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, ...]:
    """For each row, every item of its `left` group with every item of its `right` one: the row, and both items."""
    row, lefts = spread(firsts[left], counts[left])
    repeated, rights = spread(firsts[right[row]], counts[right[row]])
    return row[repeated], lefts[repeated], rights


def _phrase_hashes(
    sentences: Sequence[Sequence[str]], words: np.ndarray, vocabulary: list[str], first: np.ndarray, size: np.ndarray
) -> np.ndarray:
    """Of the phrases that start at the `first` of all words, and have `size` of them."""
    text = " ".join(" ".join(sentence) for sentence in sentences if sentence).encode(errors="replace")
    taken = np.array([len(word.encode(errors="replace")) + 1 for word in vocabulary], int)[words]  # with its space
    ends = taken.cumsum()
    return SpanHashes(len(text))(text, (ends - taken)[first], ends[first + size - 1] - 1)
