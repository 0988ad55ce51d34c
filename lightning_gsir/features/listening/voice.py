"""Where somebody speaks, by Silero VAD. Whisper hears only that, since it invents text over silence and music."""

import warnings
from functools import cache
from itertools import count
from typing import Any, NamedTuple

import numpy as np
import torch

from lightning_gsir.console import progress
from lightning_gsir.video.sound import RATE, Sound

_FRAME = 512  # samples, for each of which the detector gives the chance of a voice
_BLOCK = 1000 * _FRAME
_SURE = 0.9  # the chance that a span of under a second must reach; a note of music may come to 0.85
_SILENCE = 1e-4  # of full scale
_LONGEST_SECONDS = 10


class Span(NamedTuple):
    """Samples from `start` up to `end`."""

    start: int
    end: int

    @property
    def length(self) -> int:
        return self.end - self.start


def voiced_spans(sound: Sound) -> list[Span]:
    """The stretches between a speaker's pauses."""
    silero, detector = _silero()
    chances: list[float] = []
    for start in progress(count(0, _BLOCK), "Finding the voice", delay=5):
        if len(block := sound.read(start, start + _BLOCK)) < _FRAME:
            break
        if (peak := np.abs(block).max()) < _SILENCE:
            chances += [0.0] * (len(block) // _FRAME)
            continue
        with torch.no_grad():  # the detector would miss a quiet recording, so each block is made equally loud
            chances += detector.audio_forward(torch.from_numpy(block / peak)[None], RATE)[0].tolist()
    found = silero.get_speech_timestamps_from_probs(
        chances, min_silence_duration_ms=160, max_speech_duration_s=_LONGEST_SECONDS
    )
    spans = (Span(int(span["start"]), int(span["end"])) for span in found)
    return [s for s in spans if s.length >= RATE or max(chances[s.start // _FRAME : s.end // _FRAME]) >= _SURE]


@cache
def _silero() -> tuple[Any, Any]:
    """The library, and the network that comes with it."""
    threads = torch.get_num_threads()
    import silero_vad

    torch.set_num_threads(threads)  # the import sets it to 1
    with warnings.catch_warnings(action="ignore"):  # that TorchScript is deprecated
        return silero_vad, silero_vad.load_silero_vad()
