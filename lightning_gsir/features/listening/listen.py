"""One video's transcript."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

import numpy as np

from lightning_gsir.console import progress
from lightning_gsir.features.listening.lines import Word, lines_of
from lightning_gsir.features.listening.transcript import Transcript
from lightning_gsir.features.listening.voice import Span, voiced_spans
from lightning_gsir.features.listening.whisper import Recognised
from lightning_gsir.features.listening.windows import Window, packed
from lightning_gsir.text.language import stated_language
from lightning_gsir.video.sound import RATE, Sound, SoundTrack

_WINDOW_SECONDS, _SECOND_TRY_SECONDS = 30, 12
_LONGEST_WORD = 1.0  # seconds; a longer one was stretched over words that the recogniser left out
_LEFT_OUT = 1.0  # seconds of a span's voice with no word, from which it is tried again
_FASTEST_TALK = 35  # characters a second, over twice the usual; more is a recogniser that repeats itself


@dataclass
class Listener:
    """Hears one video. `recognise` takes up to `batch_size` windows of sound, and their language if it is known."""

    video: Path
    recognise: Callable[[Sequence[np.ndarray], str | None], Recognised]
    batch_size: int
    language: str | None = None
    show_progress: bool = True
    _garbled: set[Span] = field(default_factory=set)

    def transcript(self, tracks: Sequence[SoundTrack]) -> Transcript:
        track, spans = self._spoken_track(tracks)
        heard = self._words(track, windows := packed(spans, _WINDOW_SECONDS))
        if self.show_progress and windows:
            heard = progress(heard, f"Listening to {self.video.name}", len(windows))
        words = dict(chain.from_iterable(heard))
        missed = [span for span in spans if span in self._garbled or _seconds_left_out(span, words[span]) >= _LEFT_OUT]
        garbled, self._garbled = self._garbled, set()
        for span, again in chain.from_iterable(self._words(track, packed(missed, _SECOND_TRY_SECONDS))):
            if span in garbled or len(again) > len(words[span]) + 1:  # one more word may well be made of music
                words[span] = again
        lines = lines_of([*chain.from_iterable(words.values())])
        return Transcript(
            lines=lines,
            language=self.language if lines else None,
            track=track if len(tracks) > 1 else None,
            unclear=[span.start / RATE for span in sorted(self._garbled) if not words[span]],
        )

    def _spoken_track(self, tracks: Sequence[SoundTrack]) -> tuple[int, list[Span]]:
        """The track in the given language, or else a player's; but not one with far less speech than another."""
        wanted = self.language and self.language.split("-")[0]
        tracks = sorted(tracks, key=lambda track: not wanted or stated_language(track.language or "") != wanted)
        spans = {track.number: voiced_spans(Sound(self.video, track.number)) for track in tracks}
        spoken = {number: sum(span.length for span in own) for number, own in spans.items()}
        return next((number, spans[number]) for number in spans if 2 * spoken[number] >= max(spoken.values()))

    def _words(self, track: int, windows: Sequence[Window]) -> Iterator[Iterable[tuple[Span, list[Word]]]]:
        """The words of each span, a window at a time."""
        sound = Sound(self.video, track)
        for start in range(0, len(windows), self.batch_size):
            batch = windows[start : start + self.batch_size]
            sounds = [window.samples(sound) for window in batch]
            recognised, self.language = self.recognise(sounds, self.language)
            for window, samples, said in zip(batch, sounds, recognised, strict=True):
                if said is None or sum(len(word.text) for word in said) > _FASTEST_TALK * len(samples) / RATE:
                    said = []
                    self._garbled.update(window.spans)
                yield zip(window.spans, window.placed(said), strict=True)


def _seconds_left_out(span: Span, words: Sequence[Word]) -> float:
    return span.length / RATE - sum(min(word.end - word.start, _LONGEST_WORD) for word in words)
