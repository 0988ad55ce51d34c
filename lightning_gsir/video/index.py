"""When each frame of a video is shown. The packets tell that without being decoded."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

import av
from av.container import InputContainer

from lightning_gsir.errors import UserError
from lightning_gsir.identity import file_identity
from lightning_gsir.video.container import ANIMATIONS, Stretch, by_decoding_order, opened

_JOINABLE = ("mpegts", "mpeg")  # files of these formats can be joined end to end, and each keeps its own clock
_LONGEST_STEP, _LONGEST_STEP_BACK = 10.0, 0.1  # seconds between two packets of one clock, as in the ffmpeg program
_MISSING_SECONDS = 0.5  # by which a whole file's packets may fall short of the length in its header
_HEADER_SLACK_SECONDS = 0.1  # by which the last frame may outlast the header's length, as when a trim cuts through it


@dataclass
class Recording:
    """Frames that are timed by one clock. Timestamps are in the stream's own time base."""

    stretch: Stretch | None  # None where the recording is the whole file
    origin: float  # seconds at which its clock starts
    duration: float = 0.0
    shown: list[int] = field(default_factory=list)
    keyframes: list[tuple[int, int]] = field(default_factory=list)  # when each is shown, and when it is decoded
    has_empty_packets: bool = False  # each stands for the frame before it, shown again

    def keyframe_before(self, stamp: int, margin: int) -> tuple[int, int]:
        """The last one that is shown at least `margin` frames before `stamp`, or else the first."""
        latest = self.shown[max(bisect_left(self.shown, stamp) - margin, 0)]
        return self.keyframes[max(bisect_right(self.keyframes, latest, key=lambda key: key[0]) - 1, 0)]


def recordings(path: Path) -> list[Recording]:
    """One for an ordinary video, and one for each piece of a file that was joined from several."""
    if not path.is_file():
        raise UserError(f"{path}: no such video. Check the path.")
    return _recordings(path, file_identity(path))


@lru_cache(maxsize=16)
def _recordings(path: Path, identity: str) -> list[Recording]:
    whole, stretches = _scan(path)
    return [_scan(path, stretch)[0] for stretch in stretches] or [whole]


class _Joins:
    """Finds the places in a file at which the clock jumps, from its packets in the file's order."""

    def __init__(self, video: int) -> None:
        self._video = video  # the stream's index
        self._starts = [0]
        self._with_keyframe: set[int] = set()
        self._last_picture: float | None = None
        self._clock = 0.0  # sound keeps it going while a picture stands still

    def see(self, packet: av.Packet) -> None:
        is_picture = packet.stream_index == self._video
        if packet.dts is not None and packet.pos is not None:
            seconds = float(packet.dts * packet.time_base)
            leaps = seconds > self._clock + _LONGEST_STEP
            if is_picture:
                if self._last_picture is not None and (leaps or seconds < self._last_picture - _LONGEST_STEP_BACK):
                    self._starts.append(packet.pos)
                self._last_picture = self._clock = seconds
            elif not leaps:
                self._clock = max(self._clock, seconds)
        if is_picture and packet.is_keyframe:
            self._with_keyframe.add(self._starts[-1])

    def stretches(self, format: str, size: int) -> list[Stretch]:
        """Those that can be decoded; none where the clock never jumps."""
        bounds = zip(self._starts, [*self._starts[1:], size], strict=True) if len(self._starts) > 1 else ()
        return [Stretch(format, start, end) for start, end in bounds if start in self._with_keyframe]


def _scan(path: Path, stretch: Stretch | None = None) -> tuple[Recording, list[Stretch]]:
    """The packets as one recording, and the stretches to read in its place if they turn out to be several."""
    with opened(path, stretch) as (container, stream):
        recording, joins = Recording(stretch, (container.start_time or 0) / av.time_base), _Joins(stream.index)
        joinable, counting = container.format.name in _JOINABLE, by_decoding_order(container, stream)
        ends: dict[int, int] = defaultdict(int)
        last_picture_end, broken_off = 0, False
        for packet in container.demux():
            if counting:
                packet.pts = packet.dts
            if packet.pts is None:
                continue
            broken_off, end = packet.is_corrupt, packet.pts + (packet.duration or 0)
            ends[packet.stream_index] = max(ends[packet.stream_index], end)
            if joinable:
                joins.see(packet)
            if packet.stream_index == stream.index:
                _add(packet, packet.pts, recording)
                if not packet.is_discard:
                    last_picture_end = max(last_picture_end, end)
        recording.shown.sort()
        recording.keyframes.sort()
        if recording.shown:  # FFmpeg misses the start of a Matroska file that has few frames before its sound
            recording.origin = min(recording.origin, float(recording.shown[0] * (stream.time_base or 0)))
        if container.format.name in ANIMATIONS:
            del recording.keyframes[1:]
        recording.duration = _duration(stream, float(last_picture_end * (stream.time_base or 0)) - recording.origin)
        stretches = joins.stretches(container.format.name, path.stat().st_size)
        intact = not broken_off and bool(recording.shown and recording.keyframes)
        if not stretch:
            _check_length(path, container, ends, intact, joined=bool(stretches))
        return recording, stretches


def _add(packet: av.Packet, pts: int, recording: Recording) -> None:
    if not packet.size:
        recording.has_empty_packets = True
        return
    if packet.is_keyframe:
        recording.keyframes.append((pts, pts if packet.dts is None else packet.dts))
    if not packet.is_discard:  # trimmed away by an edit list
        recording.shown.append(pts)


def _duration(stream: av.VideoStream, last_picture_ends: float) -> float:
    """A header's length leaves out the time before a late first picture, and may fall short at a variable rate."""
    in_header = float((stream.duration or 0) * (stream.time_base or 0))
    return in_header if in_header and last_picture_ends < in_header + _HEADER_SLACK_SECONDS else last_picture_ends


def _check_length(path: Path, container: InputContainer, ends: dict[int, int], intact: bool, joined: bool) -> None:
    seconds = max(float(ends[each.index] * (each.time_base or 0)) for each in container.streams)
    promised = (container.duration or 0) / av.time_base
    if not intact or (not joined and seconds < promised - _MISSING_SECONDS):
        raise UserError(f"{path}: cut short, after {seconds:.1f} of its {promised:.1f} seconds. Copy the file again.")
