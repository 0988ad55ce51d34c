"""How much what is being said at each moment is like each step's text."""

from functools import lru_cache

import numpy as np
import regex
import snowballstemmer
from scipy.sparse import csr_array

from lightning_gsir.schema import Utterance

MEASURES = 3
_WORD = regex.compile(r"[\p{Han}\p{Thai}]|\p{Katakana}[\p{Katakana}ー]*|[^\W\d_\p{Han}\p{Katakana}\p{Hiragana}]+")
_IDLE = frozenset("a an and at for from in into it of on onto or some the them then to with".split())
_stem = lru_cache(maxsize=100_000)(snowballstemmer.stemmer("english").stemWord)


def said_like(
    texts: list[str], vectors: np.ndarray, speech: list[Utterance], speech_vectors: np.ndarray, rows: int, fps: float
) -> np.ndarray:
    """(MEASURES, steps, rows), with zeros in silence. The vectors are a sentence encoder's, of the texts and phrases.

    The measures are the cosine of the phrase that is being said, the share of the step's words that this phrase has,
    and the share that falls in this very row.
    """
    said = np.zeros((MEASURES, rows, len(texts)), np.float32)
    spoken, written = [_stems(line.text) for line in speech], [_stems(text) for text in texts]
    known = {word: column for column, word in enumerate(dict.fromkeys(word for own in written for word in own))}
    in_phrases, in_steps = _has(spoken, known), _has(written, known)
    rarity = np.log((len(speech) + 2) / (in_phrases.sum(0) + 1))  # "chicken" says little in a video about chicken
    shares = in_steps.multiply(rarity).multiply(1 / (in_steps @ rarity + 1e-9)[:, None]).T.tocsr()
    of_phrases = np.stack([speech_vectors @ vectors.T, (in_phrases @ shares).toarray()], axis=1)
    word_rows: list[list[str]] = [[] for _ in range(rows)]
    for line, words, measures in zip(speech, spoken, of_phrases, strict=True):
        start, end = (line.start or 0) * fps, (line.end or 0) * fps
        first = min(int(start), rows - 1)
        during = said[:2, first : max(first + 1, round(end))]
        np.maximum(during, measures[:, None], out=during)
        for place, word in enumerate(words):
            word_rows[min(int(start + (end - start) * (place + 0.5) / len(words)), rows - 1)].append(word)
    said[2] = (_has(word_rows, known) @ shares).toarray()
    return said.transpose(0, 2, 1)


def _stems(text: str) -> list[str]:
    return [_stem(word) for word in _WORD.findall(text.lower()) if word not in _IDLE]


def _has(texts: list[list[str]], known: dict[str, int]) -> csr_array:
    """(texts, known words): 1 where the text has the word."""
    places = sorted({(row, known[word]) for row, words in enumerate(texts) for word in words if word in known})
    return csr_array((np.ones(len(places)), tuple(np.array(places, int).reshape(-1, 2).T)), (len(texts), len(known)))
