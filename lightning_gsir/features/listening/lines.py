"""Timed words as lines of about a sentence."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import regex

from lightning_gsir.schema import Utterance

_SENTENCE_END = regex.compile(r"""(?<!\b(?:Mr|Mrs|Ms|Dr|St|vs|e\.g|i\.e)|\.)\p{Sentence_Terminal}["'”’」)]*$""")
_CLAUSE_END = regex.compile(r"\p{Terminal_Punctuation}$")
_LONGEST_SECONDS = 12.0
_LONGEST_PAUSE = 3.0  # seconds, within a sentence
_PAUSE_AS_FULL_STOP = 0.5  # where the recogniser wrote none, or in Japanese, where it leaves out many
_COMMA_AS_PAUSE = 0.3


class Word(NamedTuple):
    text: str  # with the space before it, and the punctuation after it
    start: float
    end: float


def lines_of(words: Sequence[Word]) -> list[Utterance]:
    ends = [index for index, word in enumerate(words, 1) if _SENTENCE_END.search(word.text) or index == len(words)]
    sentences = (words[start:end] for start, end in zip([0, *ends], ends, strict=False))
    return [
        Utterance(text=text, start=round(line[0].start, 2), end=round(line[-1].end, 2))
        for sentence in sentences
        for line in _short_lines(sentence)
        if any(map(str.isalnum, text := "".join(word.text for word in line).strip()))
    ]


def _short_lines(sentence: Sequence[Word]) -> Iterator[Sequence[Word]]:
    waiting = [sentence]
    while waiting:
        if cut := _cut(words := waiting.pop()):
            waiting += [words[cut:], words[:cut]]
        else:
            yield words


def _cut(words: Sequence[Word]) -> int | None:
    """The index of the word that should start a new line, if any."""
    pauses = {index: words[index].start - words[index - 1].end for index in range(1, len(words))}
    commas = {index for index in pauses if _CLAUSE_END.search(words[index - 1].text)}
    has_stops = _SENTENCE_END.search(words[-1].text) and words[-1].text.startswith(" ")
    cuts = [
        index
        for index, pause in pauses.items()
        if pause >= (_LONGEST_PAUSE if has_stops or index in commas else _PAUSE_AS_FULL_STOP)
    ]
    is_long = words[-1].end - words[0].start > _LONGEST_SECONDS

    def fitness(index: int) -> tuple[float, int]:
        nearness_to_middle = min(index, len(words) - index)
        return round(pauses[index] + _COMMA_AS_PAUSE * (index in commas), 1), nearness_to_middle

    return max(cuts or (pauses if is_long else ()), key=fitness, default=None)
