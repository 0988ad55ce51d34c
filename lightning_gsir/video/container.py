"""Opening a video file with FFmpeg, within limits and with a message for each way in which that fails."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import av
from av.container import InputContainer

from lightning_gsir import limits
from lightning_gsir.errors import UserError

# Playlists (hls, dash, concat) are not listed, since they would open other files and URLs.
# The sound formats are, so that such a file is told apart from a broken one.
_FORMATS = "mov,matroska,avi,mpegts,mpeg,flv,ogg,asf,gif,apng,webp_anim,mxf,mp3,wav,flac,aac"
_OPTIONS = {"format_whitelist": _FORMATS, "protocol_whitelist": "file", "max_pixels": str(limits.PICTURE_PIXELS)}
ANIMATIONS = ("gif", "apng", "webp_anim")  # a frame is drawn over those before it, so they are read from the start
_WITHOUT_DISPLAY_TIMES = ("avi", "asf")  # they time a packet by when it is decoded


class Stretch(NamedTuple):
    """The bytes of a file from `start` up to `end`, which are a video of this format by themselves."""

    format: str
    start: int
    end: int


@contextmanager
def opened(path: Path, stretch: Stretch | None = None) -> Iterator[tuple[InputContainer, av.VideoStream]]:
    """The file, or a stretch of it, and its first stream of moving pictures."""
    if not path.is_file():
        raise UserError(f"{path}: no such video. Check the path.")
    source, options = str(path.absolute()), _OPTIONS
    if stretch:
        source = f"subfile,,start,{stretch.start},end,{stretch.end},,:{source}"
        options = _OPTIONS | {"protocol_whitelist": "file,subfile"}
    try:
        with av.open(source, format=stretch.format if stretch else None, options=options) as container:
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


def by_decoding_order(container: InputContainer, stream: av.VideoStream) -> bool:
    """Whether the packets' times say when they are decoded, which is not the order in which they are shown."""
    return container.format.name in _WITHOUT_DISPLAY_TIMES and stream.codec_context.reorder_depth > 0
