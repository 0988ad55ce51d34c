"""Packing the voiced stretches of a sound into the windows that a recogniser takes, and the way back."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np

from lightning_gsir.features.listening.lines import Word
from lightning_gsir.features.listening.voice import Span
from lightning_gsir.video.sound import RATE, Sound

_MARGIN = RATE // 2  # kept on each side of a span, for soft sounds and so that a pause is still heard as one
_SOUND = RATE // 10  # of a word within a span, which is more than an error of its times


class Window:
    """Voiced spans with their margins, end to end. What lies between the margins is left out."""

    def __init__(self, spans: Sequence[Span], pieces: Sequence[Span]) -> None:
        self.spans, self._pieces = spans, pieces
        ends = accumulate(piece.length for piece in pieces)
        self._shifts = [piece.end - end for piece, end in zip(pieces, ends, strict=True)]  # to the video's clock

    def samples(self, sound: Sound) -> np.ndarray:
        return np.concatenate([sound.read(*piece) for piece in self._pieces])

    def placed(self, words: Sequence[Word]) -> list[list[Word]]:
        """The words of each span, on the video's clock. A recogniser lets words run into pauses; these do not."""
        by_span: list[list[Word]] = [[] for _ in self.spans]
        for word in words:
            index = self._span_of(word)
            span, shift = self.spans[index], self._shifts[index]
            start, end = (min(max(time * RATE + shift, span.start), span.end) / RATE for time in word[1:])
            by_span[index].append(Word(word.text, start, end))
        return by_span

    def _span_of(self, word: Word) -> int:
        """The last that it reaches into, since the word after a pause is given the pause too; or else the nearest."""

        def overlap(index: int) -> float:
            span, shift = self.spans[index], self._shifts[index]
            return min(min(word.end * RATE + shift, span.end) - max(word.start * RATE + shift, span.start), _SOUND)

        return max(reversed(range(len(self.spans))), key=overlap)


def _with_margins(spans: Sequence[Span]) -> list[Span]:
    """Each span with its margins, which stop halfway to its neighbours."""
    middles = [(before.end + after.start) // 2 for before, after in pairwise(spans)]
    bounds = zip(spans, [0, *middles], [*middles, spans[-1].end + _MARGIN], strict=True) if spans else ()
    return [Span(max(span.start - _MARGIN, low), min(span.end + _MARGIN, high)) for span, low, high in bounds]


def packed(spans: Sequence[Span], seconds: float) -> list[Window]:
    """Each window ends at the longest pause of its last third, where a sentence most likely ends too."""
    pieces = _with_margins(spans)
    offsets = [0, *accumulate(piece.length for piece in pieces)]
    windows, first = [], 0
    while first < len(spans):
        end = max(bisect_right(offsets, offsets[first] + seconds * RATE) - 1, first + 1)
        if end < len(spans):
            earliest = min(bisect_right(offsets, offsets[first] + seconds * RATE * 2 / 3), end)
            end = max(range(end, earliest - 1, -1), key=lambda index: spans[index].start - spans[index - 1].end)
        windows.append(Window(spans[first:end], pieces[first:end]))
        first = end
    return windows
