"""Frames of a video by timestamp, decoding as little as the codec allows."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import accumulate, groupby
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter
from PIL import Image

from lightning_gsir import limits
from lightning_gsir.errors import UserError
from lightning_gsir.files import atomic
from lightning_gsir.video.container import ANIMATIONS, by_decoding_order, opened
from lightning_gsir.video.display import displayed
from lightning_gsir.video.index import Recording, recordings

_MPEG_SECOND = 90_000  # ticks
_MOST_REORDERED = 16  # frames, in H.264
_TICK = 1e-3  # Matroska rounds timestamps to milliseconds


def check_whole(path: Path) -> None:
    """Refuse a file that is no video, or is cut short."""
    with opened(path):
        recordings(path)


def video_duration(path: Path) -> float:
    """The seconds from the start of the file to the end of its last picture."""
    with opened(path):
        seconds = sum(recording.duration for recording in recordings(path))
    if seconds > limits.SECONDS:
        raise UserError(f"{path}: longer than the limit of {limits.SECONDS // 3600} hours. Split it.")
    return seconds


def read_frames(path: Path, times: Sequence[float]) -> Iterator[Image.Image]:
    """The picture on the screen at each of the ascending `times`, in seconds, one in memory at a time."""
    pieces = recordings(path)
    starts = [0.0, *accumulate(piece.duration for piece in pieces[:-1])]
    for number, own_times in groupby(times, lambda time: max(bisect_right(starts, time + _TICK) - 1, 0)):
        yield from _read_recording(path, pieces[number], starts[number], own_times)


def _read_recording(path: Path, recording: Recording, start: float, times: Iterable[float]) -> Iterator[Image.Image]:
    """`start` is the time in the video at which this recording begins."""
    with opened(path, recording.stretch) as (container, stream):
        times = list(times)
        ticks = [(time - start + recording.origin + _TICK) / float(stream.time_base or 1) for time in times]
        stamps = [recording.shown[max(bisect_right(recording.shown, tick) - 1, 0)] for tick in ticks]
        reformatter = VideoReformatter()
        if counting := by_decoding_order(container, stream):
            decode = partial(_decode_counting, container, stream, times=recording.shown)
        else:
            decode = partial(_decode_from, container, stream, wanted=set(stamps))
        frames: Iterator[av.VideoFrame] = iter(())
        position = None
        for time, stamp in zip(times, stamps, strict=True):
            if position is None or position < stamp:
                keyframe = recording.keyframe_before(stamp, _MOST_REORDERED * counting)
                if position is None or position < keyframe[0]:
                    frames = decode(keyframe)
                frame = next((frame for frame in frames if frame.pts is not None and frame.pts >= stamp), None)
                if frame is None:
                    raise UserError(f"{path}: damaged at {time:g} s. Copy the file again, or convert it to MP4.")
                position, picture = frame.pts, displayed(frame, stream, reformatter)
            yield picture


def _decode_from(
    container: InputContainer, stream: av.VideoStream, keyframe: tuple[int, int], wanted: set[int]
) -> Iterator[av.VideoFrame]:
    """Frames from a keyframe on, without those that are neither wanted nor referred to by others."""
    early = container.format.name == "mpeg"  # after a seek, a program stream's first timestamps may be wrong
    if container.format.name not in ANIMATIONS:
        container.seek(max(min(keyframe) - _MPEG_SECOND, 0) if early else min(keyframe), stream=stream)
    reached = False
    for packet in container.demux(stream):
        reached = reached or (packet.is_keyframe and packet.pts is not None and packet.pts >= keyframe[0])
        if reached and (packet.size or packet.pts is None):  # an empty packet would tell the decoder that the file ends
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
