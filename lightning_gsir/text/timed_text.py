"""A recogniser's lines as sentences with times. Its lines may lack punctuation, and end in the middle of a sentence."""

from collections.abc import Sequence
from enum import Enum, auto
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import regex

from lightning_gsir.schema import Utterance
from lightning_gsir.text.recipe_words import join_lines

_PAUSE_SECONDS = 1.0  # between two lines, ends a sentence
_LONGEST_HESITATION = 5.0  # seconds, after a word such as "the"
# A sentence past 1,000 characters is a transcript without punctuation. It is taken in parts, whole lines if it can be.
_PART = regex.compile(r"\S.{0,999}(?=\n|$)|\S.{0,999}(?=\s)|\S.{0,999}", regex.S)
_NOISES = regex.compile(r"\[[^\[\]]{0,40}\]|[♪♫]+|>>|\b(?:um+|uh+|erm)\b,?(?! \p{Lu})")
_LOOSE_ENDING = regex.compile(r" (?=n't\b|'(?:s|m|re|ll|ve|d)\b|[,.?!](?: |$))")  # "do n't"
_UNFINISHED = regex.compile(r"\b(?:a|an|the|and|or|of|to|with|into|some|my|our|your|gonna)\.?$", regex.I)
_SENTENCE_END = regex.compile(r"(?<!\b(?:tbsp|tsp|oz|lbs?|approx|Mr|Mrs|Dr))[.!?।؟]+[\"”)]?(?=\s|$)|[。！？]+」?")
_CAPITAL = regex.compile(r"(?!I\b)\p{Lu}")


class Kind(Enum):
    INSTRUCTION = auto()
    REMARK = auto()  # about the work in hand, but it tells nobody to do anything
    CHAT = auto()
    GREETING = auto()  # chat that welcomes the viewer, announces the dish, speaks of the channel or takes leave


class Said(NamedTuple):
    text: str
    start: float
    end: float
    kind: Kind = Kind.CHAT


class TimedText:
    """Timed lines as one text, in which they are parted by newlines. Within a line, time runs evenly."""

    def __init__(self, speech: Sequence[Utterance]) -> None:
        lines = [Said(_clean(line.text), line.start or 0, line.end or 0) for line in speech]
        self._lines = sorted((line for line in lines if line.text), key=lambda line: line.start)
        self.text = "\n".join(line.text for line in self._lines)
        self._offsets = np.cumsum([0, *(len(line.text) + 1 for line in self._lines)])

    @property
    def punctuated(self) -> bool:
        return 4 * len(_SENTENCE_END.findall(self.text)) > len(self._lines)

    def said(self, first: int, last: int, kind: Kind = Kind.CHAT, text: str | None = None) -> Said:
        """`self.text[first:last]` with its times, or another `text` with those times."""
        start, end = self._seconds(first), self._seconds(last)
        return Said(text or join_lines(self.text[first:last].split("\n")), start, max(start, end), kind)

    def sentences(self, lines_end_them: bool = False) -> list[tuple[int, int]]:
        """Where each starts and ends in `text`. They end at punctuation, at a pause, and before a capitalised line."""
        ends = {0, len(self.text)}
        for stop in _SENTENCE_END.finditer(self.text):
            if not _UNFINISHED.search(self.text[max(stop.end() - 8, 0) : stop.end()]):
                ends.add(stop.end())
        for offset, (line, following) in zip(self._offsets[1:].tolist(), pairwise(self._lines), strict=False):
            pause, unfinished = following.start - line.end, _UNFINISHED.search(line.text[-8:])
            new = lines_end_them or pause >= _PAUSE_SECONDS or _CAPITAL.match(following.text)
            if pause >= _LONGEST_HESITATION or (new and not unfinished):
                ends.add(offset - 1)
        return [part.span() for between in pairwise(sorted(ends)) for part in _PART.finditer(self.text, *between)]

    def _seconds(self, offset: int) -> float:
        index = int(np.searchsorted(self._offsets, offset, "right")) - 1
        line = self._lines[index]
        return line.start + (line.end - line.start) * int(offset - self._offsets[index]) / len(line.text)


def _clean(text: str) -> str:
    return _LOOSE_ENDING.sub("", " ".join(_NOISES.sub(" ", text.replace("’", "'")).split()))
