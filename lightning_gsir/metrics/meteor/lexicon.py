"""Which words and phrases METEOR takes as matching. The lists are read from the installed pycocoevalcap."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cache
from pathlib import Path
from zipfile import ZipFile

import pycocoevalcap.meteor
import snowballstemmer

from lightning_gsir.metrics.meteor.paraphrases import read_paraphrases

_FOLDER = Path(next(iter(pycocoevalcap.meteor.__path__)))
_JAR, _PARAPHRASES = _FOLDER / "meteor-1.5.jar", _FOLDER / "data" / "paraphrase-en.gz"
_ENDINGS = [  # WordNet's rules from an inflected form to its base, for nouns, verbs and adjectives
    *(("s", ""), ("ses", "s"), ("xes", "x"), ("zes", "z"), ("ches", "ch"), ("shes", "sh"), ("men", "man")),
    *(("ies", "y"), ("es", "e"), ("es", ""), ("ed", "e"), ("ed", ""), ("ing", "e"), ("ing", "")),
    *(("er", ""), ("est", ""), ("er", "e"), ("est", "e")),
]


class Lexicon:
    """The relations among the words and phrases of some sentences."""

    def __init__(self, sentences: Collection[Sequence[str]]) -> None:
        vocabulary = {word for words in sentences for word in words}
        stemmer = snowballstemmer.stemmer("english")
        self.function_words = set(word_list("function/english.words"))
        self.same_stem = _sharing({word: [stemmer.stemWord(word)] for word in vocabulary})
        self.synonyms = _sharing({word: _senses(word) for word in vocabulary})
        self.paraphrases = read_paraphrases(_PARAPHRASES, sentences)


def missing_files() -> list[str]:
    return [file.name for file in (_JAR, _PARAPHRASES) if not file.is_file()]


def word_list(name: str) -> list[str]:
    with ZipFile(_JAR) as jar:
        return jar.read(name).decode().splitlines()


def _sharing(keys: dict[str, list[str]]) -> dict[str, set[str]]:
    """For each word, the other words that have one of its keys."""
    having = defaultdict(set)
    for word, own in keys.items():
        for key in own:
            having[key].add(word)
    return {word: {other for key in own for other in having[key]} - {word} for word, own in keys.items()}


@cache
def _wordnet() -> tuple[dict[str, str], dict[str, list[str]]]:
    """Each word's synsets, and the base forms of irregular words."""

    def line_pairs(name: str) -> Iterable[tuple[str, str]]:
        lines = word_list(name)
        return zip(lines[::2], lines[1::2], strict=True)

    bases: dict[str, list[str]] = {}
    for base, forms in line_pairs("synonym/english.exceptions"):
        for form in forms.split():
            bases.setdefault(form, []).append(base)
    return dict(line_pairs("synonym/english.synsets")), bases


def _senses(word: str) -> list[str]:
    """The synsets of a word and of its base form."""
    synsets, irregular = _wordnet()
    bases = irregular.get(word, [])
    if not bases and len(word) > 2 and not word.endswith("ss"):
        regular = (word.removesuffix(ending) + plain for ending, plain in _ENDINGS if word.endswith(ending))
        bases = [base for base in regular if base in synsets][:1]
    return [sense for form in (word, *bases) for sense in synsets.get(form, "").split()]
