"""What the language model is told of each step, as tokens."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from lightning_gsir.schema import Recipe
from lightning_gsir.text.mentions import IngredientNames
from lightning_gsir.text.spoken import in_steps, phrases
from lightning_gsir.text.text_statistics import spoken_words
from lightning_gsir.text.word_boundaries import WORD

_TOPIC_WORDS = 6
_SEEN_NAMES = 3


@dataclass
class Prompt:
    tokens: list[int]
    shortened: bool  # some of the step's speech or list did not fit


@dataclass
class Prompter:
    """Writes, for example, `step 2 of 6 about: pizza dough before: … now: … after: … heard: oil others: basil, salt`.

    The parts for which the data has nothing are left out. The list's own order is never shown.
    """

    encode: Callable[[str], list[int]]
    telling: dict[str, float]  # see `telling_words`
    window: int  # the most tokens of a prompt
    context: int  # tokens of the speech before a step, and as many of that after it

    def __call__(self, recipe: Recipe, likeness: np.ndarray | None = None) -> list[Prompt]:
        """`likeness` is the (steps, ingredients) cosine of the pictures and the names."""
        speech, topic = phrases(recipe), self._part("about:", " ".join(self._topic(recipe)))
        texts, names, prompts = [line.text for line in speech], IngredientNames(sorted(recipe.ingredients)), []
        for number, own in enumerate(in_steps(recipe, speech)):
            heard = [sorted(recipe.ingredients)[i] for i in names.mentioned(" ".join(texts[own.start : own.stop]))]
            seen = [] if likeness is None else _stand_out(recipe.ingredients, likeness, number)
            others = sorted({*recipe.ingredients} - {*heard, *seen})
            before = self._tokens(texts[max(0, own.start - self.context) : own.start])[::-1][: self.context][::-1]
            after = self._tokens(texts[own.stop : own.stop + self.context])[: self.context]
            opening = self.encode(f"step {number + 1} of {len(recipe.steps)}") + topic + self._part("before:", before)
            closing = self._part("after:", after)
            for heading, listed in ("heard:", heard), ("seen:", seen), ("others:", others):
                closing += self._part(heading, ", ".join(listed))
            prompts.append(self._fitted(opening, texts[own.start : own.stop], closing))
        return prompts

    def _tokens(self, texts: list[str]) -> list[int]:
        return [token for text in texts for token in self.encode(text)]

    def _part(self, heading: str, content: str | list[int]) -> list[int]:
        if not content:
            return []
        return self.encode(heading) + (self.encode(content) if isinstance(content, str) else content)

    def _topic(self, recipe: Recipe) -> list[str]:
        """A step's own speech seldom names the dish or the food at hand. A list does, where there is one."""
        said = {} if recipe.ingredients else spoken_words(recipe)
        weights = {word: self.telling[word] * math.log1p(count) for word, count in said.items() if word in self.telling}
        return sorted(weights, key=lambda word: -weights[word])[:_TOPIC_WORDS]

    def _fitted(self, opening: list[int], texts: list[str], closing: list[int]) -> Prompt:
        """Speech that is too long loses the phrases that tell least, wherever they stand."""
        whole = opening + self._part("now:", self._tokens(texts)) + closing
        if len(whole) <= self.window:
            return Prompt(whole, shortened=False)
        room = max(self.window - len(opening + self.encode("now:") + closing), self.window // 2)
        kept = []
        for place in sorted(range(len(texts)), key=lambda place: -self._worth(texts[place])):
            if (size := len(self.encode(texts[place]))) <= room:
                room -= size
                kept.append(place)
        shorter = opening + self._part("now:", self._tokens([texts[place] for place in sorted(kept)])) + closing
        return Prompt(shorter[: self.window], shortened=True)

    def _worth(self, text: str) -> float:
        return sum(self.telling.get(word, 0) for word in set(WORD.findall(text.lower()))) / len(text)


def _stand_out(names: list[str], likeness: np.ndarray, step: int) -> list[str]:
    """The names that fit this step's pictures best, and better than they fit the other steps'."""
    scores = likeness[step] - likeness.mean(0) / 2
    return [name for _, name in sorted(set(zip(-scores.round(5), names, strict=True)))[:_SEEN_NAMES]]
