"""A video's sound as one channel on the clock of its pictures, a little at a time."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, groupby
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np

from lightning_gsir import limits
from lightning_gsir.errors import UserError
from lightning_gsir.video.container import opened
from lightning_gsir.video.index import Recording, recordings

RATE = 16_000  # samples a second
_DRIFT = RATE // 10  # samples by which timestamps may differ from the count of samples; containers round them
_CANCELLED = 100  # times the energy


class SoundTrack(NamedTuple):
    number: int  # among the file's sound tracks, from 0
    language: str | None  # as the file states it


def sound_tracks(path: Path) -> list[SoundTrack]:
    """Those that can be decoded, first the one that a player would take."""
    with opened(path) as (container, _):
        streams = container.streams.audio
        known = [number for number, stream in enumerate(streams) if stream.codec_context is not None]
        if streams and not known:
            raise UserError(f"{path}: the codec of its sound is unknown. Convert it to AAC in an MP4 file.")
        known.sort(key=lambda number: not streams[number].disposition & av.stream.Disposition.default)
        return [SoundTrack(number, streams[number].language) for number in known]


class Sound:
    """One track, read forward. Where it starts late or has a gap, there is silence."""

    def __init__(self, path: Path, track: int) -> None:
        self._chunks = _gapless(_placed(path, track))
        self._ahead = np.zeros(0, np.float32)
        self._position = 0  # of the first sample ahead

    def read(self, start: int, end: int) -> np.ndarray:
        """These samples, or fewer at the sound's end. `start` is not before the previous call's `end`."""
        parts = []
        while True:
            if len(part := self._ahead[max(start - self._position, 0) : end - self._position]):
                parts.append(part)
            if self._position + len(self._ahead) >= end or (chunk := next(self._chunks, None)) is None:
                return np.concatenate([self._ahead[:0], *parts])
            self._position, self._ahead = self._position + len(self._ahead), chunk


def _placed(path: Path, track: int) -> Iterator[tuple[int | None, np.ndarray]]:
    """Samples, each run with the number that its first has in the whole video, if the file says."""
    elapsed = 0.0
    for recording in recordings(path):
        for _, alike in groupby(_frames(path, recording, track), _form):  # a broadcast may go from stereo to 5.1
            resampler = av.AudioResampler("fltp", "stereo", RATE)
            for frame in chain.from_iterable(map(resampler.resample, chain(alike, [None]))):
                seconds = None if frame.time is None else frame.time - recording.origin + elapsed
                if (seconds or 0) > limits.SECONDS:
                    raise UserError(f"{path}: sound past the limit of {limits.SECONDS // 3600} hours. Split it.")
                yield None if seconds is None else round(seconds * RATE), _mixed(*np.nan_to_num(frame.to_ndarray()))
        elapsed += recording.duration


def _mixed(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """A miswired microphone gives opposite channels, whose sum is silence."""
    together, apart = (left + right) / 2, (left - right) / 2
    return apart if apart @ apart > _CANCELLED * (together @ together) else together


def _form(frame: av.AudioFrame) -> tuple[str, str, int]:
    return frame.format.name, frame.layout.name, frame.sample_rate


def _frames(path: Path, recording: Recording, track: int) -> Iterator[av.AudioFrame]:
    with opened(path, recording.stretch) as (container, _):
        for packet in container.demux(audio=track) if track < len(container.streams.audio) else ():
            with suppress(av.InvalidDataError):  # as in a player, a damaged packet is a moment of silence
                yield from packet.decode()


def _gapless(runs: Iterable[tuple[int | None, np.ndarray]]) -> Iterator[np.ndarray]:
    position = 0
    for start, samples in runs:
        gap = 0 if start is None or abs(start - position) <= _DRIFT else start - position
        for filled in range(0, gap, RATE):
            yield np.zeros(min(RATE, gap - filled), np.float32)
        yield (kept := samples[max(-gap, 0) :])
        position += max(gap, 0) + len(kept)
