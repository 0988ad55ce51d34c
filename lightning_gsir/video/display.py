"""A decoded frame as a player shows it: upright, with square pixels and in ordinary colours."""

import struct
import threading

import av
from av.video.reformatter import ColorPrimaries, ColorTrc, VideoReformatter
from PIL import Image

from lightning_gsir import limits

_HDR_TRANSFERS = (ColorTrc.ARIB_STD_B67, ColorTrc.SMPTE2084)  # HLG and PQ


class _ToneMapping(threading.local):
    """A reformatter takes a second to build its table from HDR to ordinary colours, so each thread keeps one."""

    def __init__(self) -> None:
        self.reformatter = VideoReformatter()

    def __call__(self, frame: av.VideoFrame, width: int) -> av.VideoFrame:
        return self.reformatter.reformat(
            frame,
            width=width,
            format="rgb24",
            dst_color_trc=ColorTrc.BT709,
            dst_color_primaries=ColorPrimaries.BT709,
            threads=1,  # threads that it kept would be missing in a forked worker
        )


_tone_mapped = _ToneMapping()


def is_hdr(frame: av.VideoFrame) -> bool:
    return frame.color_trc in _HDR_TRANSFERS


def is_mirrored(frame: av.VideoFrame) -> bool:
    """A display matrix that mirrors has a negative determinant."""
    if (matrix := frame.side_data.get("DISPLAYMATRIX")) is None:
        return False
    a, b, _, c, d = struct.unpack_from("5i", bytes(matrix))
    return a * d < b * c


def displayed(frame: av.VideoFrame, stream: av.VideoStream, reformatter: VideoReformatter) -> Image.Image:
    width = round(frame.width * (stream.sample_aspect_ratio or 1))
    if not 0 < width * frame.height <= limits.PICTURE_PIXELS:
        width = frame.width
    rgb = _tone_mapped(frame, width) if is_hdr(frame) else reformatter.reformat(frame, width=width, format="rgb24")
    picture = Image.fromarray(rgb.to_ndarray())
    if is_mirrored(frame):  # `rotation` says where the top edge points, so what remains is to swap top and bottom
        picture = picture.transpose(Image.Transpose.FLIP_TOP_BOTTOM)
    return picture.rotate(frame.rotation, expand=True) if frame.rotation else picture
