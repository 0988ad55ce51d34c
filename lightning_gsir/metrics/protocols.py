"""A protocol says how text becomes the words that caption metrics compare."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence

from lightning_gsir.errors import UserError, did_you_mean
from lightning_gsir.schema import Recipe
from lightning_gsir.text.word_boundaries import WORD

DEFAULT_PROTOCOL = "unicode"
_ERASED_OF_ALL, _ERASED_OF_ONE = 0.002, 0.5  # shares of the letters; English has a rare "sauté", Italian more than this


def mart_words(text: str) -> list[str]:
    """MART's: only the letters a to z count, so "50 µl" equals "500 µl"."""
    return re.sub("[^a-zA-Z]", " ", text).lower().split()


def unicode_words(text: str) -> list[str]:
    """Keeps numbers and the letters of every script. Japanese is split into characters."""
    return WORD.findall(unicodedata.normalize("NFKC", text).lower())


PROTOCOLS = {"unicode": unicode_words, "mart": mart_words}


def benchmark_protocol(recipes: Iterable[Recipe]) -> str:
    """The default in the formats of YouCook2 and ActivityNet: the papers' protocol, if it can read the text."""
    letters = erased = 0
    for recipe in recipes:
        text = "".join(step.text or "" for steps in (recipe.steps, *recipe.references) for step in steps)
        own = sum(map(str.isalpha, text))
        own_erased = 0 if text.isascii() else sum(letter.isalpha() and not letter.isascii() for letter in text)
        if own_erased > _ERASED_OF_ONE * own:
            return DEFAULT_PROTOCOL
        letters, erased = letters + own, erased + own_erased
    return DEFAULT_PROTOCOL if erased > _ERASED_OF_ALL * letters else "mart"


def default_protocol(references: Sequence[Recipe]) -> str:
    """For references from any number of files: `mart` only if all ask for it, and it can read them."""
    if len(asked := {recipe.protocol for recipe in references}) != 1:
        return DEFAULT_PROTOCOL
    return benchmark_protocol(references) if asked == {"mart"} else asked.pop() or DEFAULT_PROTOCOL


def word_splitter(protocol: str) -> Callable[[str], list[str]]:
    if protocol not in PROTOCOLS:
        raise UserError(f"No caption protocol is named '{protocol}'. {did_you_mean(protocol, PROTOCOLS)}")
    return PROTOCOLS[protocol]
