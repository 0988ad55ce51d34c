"""Which words and phrases METEOR takes as matching. The lists are read from the installed pycocoevalcap."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import permutations
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pycocoevalcap.meteor
import snowballstemmer

_FOLDER = Path(next(iter(pycocoevalcap.meteor.__path__)))
_JAR, PARAPHRASES = _FOLDER / "meteor-1.5.jar", _FOLDER / "data" / "paraphrase-en.gz"
_ENDINGS = [  # WordNet's rules from an inflected form to its base, for nouns, verbs and adjectives
    *(("s", ""), ("ses", "s"), ("xes", "x"), ("zes", "z"), ("ches", "ch"), ("shes", "sh"), ("men", "man")),
    *(("ies", "y"), ("es", "e"), ("es", ""), ("ed", "e"), ("ed", ""), ("ing", "e"), ("ing", "")),
    *(("er", ""), ("est", ""), ("er", "e"), ("est", "e")),
]


def same_stem(vocabulary: Sequence[str]) -> np.ndarray:
    return _sharing([stem] for stem in snowballstemmer.stemmer("english").stemWords(vocabulary))


def synonyms(vocabulary: Sequence[str]) -> np.ndarray:
    return _sharing(map(_senses, vocabulary))


def missing_files() -> list[str]:
    return [file.name for file in (_JAR, PARAPHRASES) if not file.is_file()]


def word_list(name: str) -> list[str]:
    return _from_jar(name).decode().splitlines()


def _from_jar(name: str) -> bytes:
    with ZipFile(_JAR) as jar:
        return jar.read(name)


def _sharing(keys: Iterable[list[str]]) -> np.ndarray:
    """(2, pairs): the places of any two different words that have a key in common, both ways round."""
    having = defaultdict(set)
    for word, own in enumerate(keys):
        for key in own:
            having[key].add(word)
    pairs = {pair for words in having.values() for pair in permutations(words, 2)}
    return np.array(list(pairs), int).reshape(-1, 2).T


@cache
def _wordnet() -> tuple[list[bytes], list[bytes]]:
    """The sorted words, and each one's synsets. Few are looked up, so a dictionary would not pay."""
    lines = _from_jar("synonym/english.synsets").rstrip().split(b"\n")
    return lines[::2], lines[1::2]


@cache
def _irregular() -> dict[str, list[str]]:
    """The base forms of irregular words."""
    lines, bases = word_list("synonym/english.exceptions"), dict[str, list[str]]()
    for base, forms in zip(lines[::2], lines[1::2], strict=True):
        for form in forms.split():
            bases.setdefault(form, []).append(base)
    return bases


def _synsets(form: str) -> list[str]:
    (words, synsets), word = _wordnet(), form.encode(errors="surrogatepass")
    place = bisect_left(words, word)
    return synsets[place].decode().split() if words[place : place + 1] == [word] else []


def _senses(word: str) -> list[str]:
    """The synsets of a word and of its base form."""
    bases = _irregular().get(word, [])
    if not bases and len(word) > 2 and not word.endswith("ss"):
        regular = (word.removesuffix(ending) + plain for ending, plain in _ENDINGS if word.endswith(ending))
        bases = [base for base in regular if _synsets(base)][:1]
    return [sense for form in (word, *bases) for sense in _synsets(form)]
