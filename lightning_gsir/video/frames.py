"""Frames of a video by timestamp, upright, decoding as little as the codec allows."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter
from PIL import Image

from lightning_gsir import limits
from lightning_gsir.errors import UserError
from lightning_gsir.files import atomic
from lightning_gsir.identity import file_identity

# Playlists (hls, dash, concat) are not listed, since they would open other files and URLs.
# The sound formats are, so that such a file is told apart from a broken one.
_FORMATS = "mov,matroska,avi,mpegts,mpeg,flv,ogg,asf,gif,mxf,mp3,wav,flac,aac"
_OPTIONS = {"format_whitelist": _FORMATS, "protocol_whitelist": "file", "max_pixels": str(limits.PICTURE_PIXELS)}
_WITHOUT_DISPLAY_TIMES = ("avi", "asf")  # they time a packet by when it is decoded
_MPEG_SECOND = 90_000  # ticks
_MOST_REORDERED = 16  # frames, in H.264
_MISSING_SECONDS = 0.5  # by which a whole file's packets may fall short of the length in its header
_TICK = 1e-3  # Matroska rounds timestamps to milliseconds


@contextmanager
def _opened(path: Path) -> Iterator[tuple[InputContainer, av.VideoStream]]:
    if not path.is_file():
        raise UserError(f"{path}: no such video. Check the path.")
    try:
        with av.open(str(path.absolute()), options=_OPTIONS) as container:
            cover = av.stream.Disposition.attached_pic
            if not (streams := [stream for stream in container.streams.video if not stream.disposition & cover]):
                raise UserError(f"{path}: has sound only, and no pictures. Give a video.")
            if (codec := streams[0].codec_context) is None:
                raise UserError(f"{path}: its codec is unknown. Convert it to H.264 in an MP4 file.")
            if codec.width * codec.height > limits.PICTURE_PIXELS:
                raise UserError(f"{path}: frames past the limit of {limits.PICTURE_PIXELS:,} pixels. Scale it down.")
            yield container, streams[0]
    except av.FFmpegError as error:
        raise UserError(
            f"{path}: cut short, damaged or not a video ({error.strerror}); playlists are not followed. "
            "Copy the file again, or convert it to MP4."
        ) from None


def _by_decoding_order(container: InputContainer, stream: av.VideoStream) -> bool:
    return container.format.name in _WITHOUT_DISPLAY_TIMES and stream.codec_context.reorder_depth > 0


@dataclass
class _Index:
    """The timestamps of a video's packets, in its own time base. Reading them needs no decoding."""

    shown: list[int]
    keyframes: list[tuple[int, int]]  # when each is shown, and when it is decoded
    origin: float  # seconds at which the file's clock starts
    duration: float

    def keyframe_before(self, stamp: int, margin: int) -> tuple[int, int]:
        """The last one that is shown at least `margin` frames before `stamp`, or else the first."""
        latest = self.shown[max(bisect_left(self.shown, stamp) - margin, 0)]
        return self.keyframes[max(bisect_right(self.keyframes, latest, key=lambda key: key[0]) - 1, 0)]


@lru_cache(maxsize=16)
def _index(path: Path, identity: str) -> _Index:
    with _opened(path) as (container, stream):
        origin = (container.start_time or 0) / av.time_base
        shown, keyframes, broken_off = [], [], False
        counting = _by_decoding_order(container, stream)
        ends = dict.fromkeys(range(len(container.streams)), 0)
        for packet in container.demux():
            if counting:
                packet.pts = packet.dts
            if packet.pts is None:
                continue
            broken_off = packet.is_corrupt
            ends[packet.stream_index] = max(ends.get(packet.stream_index, 0), packet.pts + (packet.duration or 0))
            if packet.stream_index == stream.index:
                if packet.is_keyframe:
                    keyframes.append((packet.pts, packet.pts if packet.dts is None else packet.dts))
                if not packet.is_discard:  # trimmed away by an edit list
                    shown.append(packet.pts)
        seconds = [float(ends[each.index] * (each.time_base or 0)) for each in container.streams]
        promised = (container.duration or 0) / av.time_base
        if broken_off or not shown or not keyframes or max(seconds) < promised - _MISSING_SECONDS:
            raise UserError(
                f"{path}: cut short, after {max(seconds):.1f} of its {promised:.1f} seconds. Copy the file again."
            )
        return _Index(sorted(shown), sorted(keyframes), origin, seconds[stream.index] - origin)


def check_whole(path: Path) -> None:
    """Refuse a file that is no video, or is cut short."""
    with _opened(path):
        _index(path, file_identity(path))


def video_duration(path: Path) -> float:
    """In seconds: from the header, or from the packets where the header does not say, as in WebM."""
    with _opened(path) as (_, stream):
        seconds = float((stream.duration or 0) * (stream.time_base or 0))
    seconds = seconds or _index(path, file_identity(path)).duration
    if seconds > limits.SECONDS:
        raise UserError(f"{path}: longer than the limit of {limits.SECONDS // 3600} hours. Split it.")
    return seconds


def _decode_from(
    container: InputContainer, stream: av.VideoStream, keyframe: tuple[int, int], wanted: set[int]
) -> Iterator[av.VideoFrame]:
    """Frames from a keyframe on, without those that are neither wanted nor referred to by others."""
    early = container.format.name == "mpeg"  # after a seek, a program stream's first timestamps may be wrong
    container.seek(max(min(keyframe) - _MPEG_SECOND, 0) if early else min(keyframe), stream=stream)
    reached = False
    for packet in container.demux(stream):
        reached = reached or (packet.is_keyframe and packet.pts is not None and packet.pts >= keyframe[0])
        if reached:
            stream.codec_context.skip_frame = "DEFAULT" if packet.pts in wanted else "NONREF"
            yield from packet.decode()


def _decode_counting(
    container: InputContainer, stream: av.VideoStream, keyframe: tuple[int, int], times: list[int]
) -> Iterator[av.VideoFrame]:
    """Where FFmpeg can only guess when a frame is shown: it takes the time of the packet a fixed number back."""
    container.seek(keyframe[1], stream=stream)
    for packet in container.demux(stream):
        place = len(times) if packet.dts is None else bisect_left(times, packet.dts)
        for shown, frame in enumerate(packet.decode(), place - stream.codec_context.reorder_depth):
            frame.pts = times[min(max(shown, 0), len(times) - 1)]
            yield frame


def _upright(frame: av.VideoFrame, stream: av.VideoStream, reformatter: VideoReformatter) -> Image.Image:
    width = round(frame.width * (stream.sample_aspect_ratio or 1))
    if not 0 < width * frame.height <= limits.PICTURE_PIXELS:
        width = frame.width
    picture = Image.fromarray(reformatter.reformat(frame, width=width, format="rgb24").to_ndarray())
    return picture.rotate(frame.rotation, expand=True) if frame.rotation else picture


def read_frames(path: Path, times: Sequence[float]) -> Iterator[Image.Image]:
    """The picture on the screen at each of the ascending `times`, in seconds, one in memory at a time."""
    with _opened(path) as (container, stream):
        index = _index(path, file_identity(path))
        ticks = [(time + index.origin + _TICK) / float(stream.time_base or 1) for time in times]
        stamps = [index.shown[max(bisect_right(index.shown, tick) - 1, 0)] for tick in ticks]
        reformatter = VideoReformatter()
        if counting := _by_decoding_order(container, stream):
            decode = partial(_decode_counting, container, stream, times=index.shown)
        else:
            decode = partial(_decode_from, container, stream, wanted=set(stamps))
        frames: Iterator[av.VideoFrame] = iter(())
        position = None
        for time, stamp in zip(times, stamps, strict=True):
            if position is None or position < stamp:
                keyframe = index.keyframe_before(stamp, _MOST_REORDERED * counting)
                if position is None or position < keyframe[0]:
                    frames = decode(keyframe)
                frame = next((frame for frame in frames if frame.pts is not None and frame.pts >= stamp), None)
                if frame is None:
                    raise UserError(f"{path}: damaged at {time:g} s. Copy the file again, or convert it to MP4.")
                position, picture = frame.pts, _upright(frame, stream, reformatter)
            yield picture


def write_video(path: Path, frames: Iterable[Image.Image], fps: int) -> None:
    """H.264 that browsers play."""
    with atomic(path) as file, av.open(str(file), "w") as container:
        stream = container.add_stream("libx264", fps, options={"preset": "ultrafast", "crf": "20", "threads": "1"})
        reformatter = VideoReformatter()
        for index, image in enumerate(frames):
            if index == 0:
                stream.codec_context.width, stream.codec_context.height = image.size
            frame = reformatter.reformat(av.VideoFrame.from_ndarray(np.asarray(image)), format="yuv420p")
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
