"""Which ingredients a sentence names."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from lightning_gsir.schema import Recipe, Step
from lightning_gsir.text.word_boundaries import WORD

_ENDINGS = [  # an English noun's singular and plural end up the same
    (re.compile(r"(?<=..)(ies|ie|y|ys)$"), "i"),
    (re.compile(r"ves?$"), "f"),
    (re.compile(r"(?<=..)(o|x|ch|sh|ss)es?$"), r"\1"),
    (re.compile(r"(?<=.[^s])s$"), ""),
]


class Mention(NamedTuple):
    """`sentence[start:end]` names the ingredient at that place in the list."""

    ingredient: int
    start: int
    end: int


class IngredientNames:
    """Finds a list's names as whole words, in any letter case, singular or plural.

    The longest name wins, so "sesame oil" is no mention of "oil". Of two equal names the first is given.
    """

    def __init__(self, ingredients: Iterable[str]) -> None:
        self._indexes: dict[tuple[str, ...], int] = {}
        self._lengths: dict[str, set[int]] = {}  # of the names that start with a word
        for index, name in enumerate(ingredients):
            if words := tuple(map(_plain, WORD.findall(name))):
                self._indexes.setdefault(words, index)
                self._lengths.setdefault(words[0], set()).add(len(words))

    def find(self, sentence: str) -> list[Mention]:
        """From left to right, without overlaps."""
        matches = list(WORD.finditer(sentence))
        words = tuple(_plain(match[0]) for match in matches)
        mentions, free = [], 0
        for first, word in enumerate(words):
            if first < free or word not in self._lengths:
                continue
            names = (words[first : first + length] for length in self._lengths[word])
            if name := max((name for name in names if name in self._indexes), key=len, default=None):
                free = first + len(name)
                mentions.append(Mention(self._indexes[name], matches[first].start(), matches[free - 1].end()))
        return mentions

    def mentioned(self, sentence: str) -> list[int]:
        """Indexes into the list, each once, in order of mention."""
        return list(dict.fromkeys(mention.ingredient for mention in self.find(sentence)))


def first_mentions(recipe: Recipe) -> list[list[int]]:
    """For each step, the ingredients that it is the first to name: a guess at where they enter, not gold structure."""
    names = IngredientNames(recipe.ingredients)
    seen: set[int] = set()
    entering = []
    for step in recipe.steps:
        entering.append([index for index in names.mentioned(step.text or "") if index not in seen])
        seen.update(entering[-1])
    return entering


def with_entering(recipe: Recipe, texts: list[str]) -> list[Step]:
    """Steps with these texts, and where the recipe has a list, with their `first_mentions` as their ingredients."""
    steps = [Step(text=text) for text in texts]
    if recipe.ingredients:
        for step, entering in zip(steps, first_mentions(recipe.model_copy(update={"steps": steps})), strict=True):
            step.ingredients = entering
    return steps


@lru_cache(maxsize=100_000)
def _plain(word: str) -> str:
    word = unicodedata.normalize("NFKC", word).lower()
    for ending, replacement in _ENDINGS:
        word = ending.sub(replacement, word)
    return word
