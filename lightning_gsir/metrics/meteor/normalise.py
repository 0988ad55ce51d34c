"""What METEOR's `-norm` does to text that has been split into words already: it parts them further."""

from functools import cache

import regex

from lightning_gsir.metrics.meteor.lexicon import word_list
from lightning_gsir.text.word_boundaries import UNSPACED

# The Java program knows only Latin and Cyrillic letters. It splits other words, which then match letter by letter.
_LETTER = rf"[[\p{{L}}\p{{M}}]--[{UNSPACED}]]"
_RULES = [
    (regex.compile(pattern, regex.V1), replacement)
    for pattern, replacement in [
        (rf"[^0-9{_LETTER}\s.',-]|(?<!\d),|,(?!\d)", r" \g<0> "),
        (rf"(?<![0-9{_LETTER}])'|'(?![{_LETTER}])", " ' "),
        (rf"(?<=[{_LETTER}])'|(?<=\d)'(?=s)", " '"),
        (rf"([0-9{_LETTER}.])-([0-9{_LETTER}])", r"\1 \2"),
    ]
]


def normalise(text: str) -> list[str]:
    text = text.lower()
    if not (text.isascii() and text.replace(" ", "").isalnum()):
        for pattern, replacement in _RULES:
            text = pattern.sub(replacement, text)
    words = text.split()
    if "." not in text:
        return words
    return [part for word, following in zip(words, [*words[1:], ""], strict=True) for part in _period(word, following)]


def _period(word: str, following: str) -> list[str]:
    """An acronym loses its periods. Any other final period is a word, unless the sentence seems to go on."""
    stem = word.removesuffix(".")
    if not stem or stem == word:
        return [word]
    if "." in stem and regex.search(_LETTER, stem, regex.V1):
        return [stem.replace(".", "")]
    return [word] if stem in _abbreviations() or regex.match("[a-z]", following) else [stem, "."]


@cache
def _abbreviations() -> set[str]:
    return set(word_list("nonbreaking/english.prefixes"))
