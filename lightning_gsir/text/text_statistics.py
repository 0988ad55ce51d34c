"""What is counted in the training text, as plain values for a checkpoint."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

from lightning_gsir.schema import Recipe
from lightning_gsir.text.mentions import IngredientNames
from lightning_gsir.text.tokenizers import UNK, Tokenizer
from lightning_gsir.text.word_boundaries import WORD

_MOST_SENTENCES = 2_000  # their transitions are a square matrix
_FEWEST_RECIPES = 3


def word_rarity(recipes: Sequence[Recipe], tokenizer: Tokenizer) -> list[float]:
    """Each token's inverse document frequency, with a recipe as the document. UNK has the highest."""
    counts = Counter(i for r in recipes for i in {i for step in r.steps for i in tokenizer.encode(step.text or "")})
    del counts[UNK]
    return [round(math.log((len(recipes) + 1) / max(1, counts[index])), 3) for index in range(len(tokenizer))]


def telling_words(recipes: Sequence[Recipe]) -> dict[str, float]:
    """Words that say much about a recipe when they are spoken: they then tend to be written too, and are not common."""
    spoken, written, both = Counter[str](), Counter[str](), Counter[str]()
    for recipe in recipes:
        said = spoken_words(recipe).keys()
        own = {word.lower() for step in recipe.steps for word in WORD.findall(step.text or "")} if said else set()
        for counts, words in (spoken, said), (written, own), (both, own & said):
            counts.update(words)
    return {
        word: round(count / (spoken[word] + _FEWEST_RECIPES) * math.log(len(recipes) / written[word]), 3)
        for word, count in sorted(both.items())
        if count >= _FEWEST_RECIPES
    }


def spoken_words(recipe: Recipe) -> Counter[str]:
    return Counter(word for line in recipe.speech for word in WORD.findall(line.text.lower()))


def recurring_sentences(
    recipes: Sequence[Recipe], at_least: int, known: dict[str, Any] | None = None
) -> dict[str, Any]:
    """The `sentences` that occur in `at_least` recipes (none, if it is 0), after those already `known`.

    Each comes with the listed ingredients that it names. `chains` has each recipe's steps as numbers from 1 into
    the sentences, and 0 for any other step.
    """
    sentences = dict(known["sentences"] if known else {})
    counts = Counter(text for recipe in recipes for text in dict.fromkeys(step.text for step in recipe.steps) if text)
    lists = {step.text: recipe.ingredients for recipe in recipes for step in recipe.steps}
    for text, count in counts.most_common():
        if 0 < at_least <= count and text not in sentences and len(sentences) < _MOST_SENTENCES:
            sentences[text] = [lists[text][index] for index in IngredientNames(lists[text]).mentioned(text)]
    numbers = {text: number for number, text in enumerate(sentences, 1)}
    chains = [[numbers.get(step.text, 0) for step in recipe.steps] for recipe in recipes if numbers]
    return {"sentences": sentences, "chains": chains}
