"""Small videos whose frames say which they are."""

from fractions import Fraction

import av
import numpy as np
from av.video.reformatter import ColorPrimaries, Colorspace, ColorTrc
from PIL import Image


def numbered_frame(number, size=(64, 48)):
    """Eight stripes hold the number's bits, which survive any codec."""
    bits = np.unpackbits(np.uint8(number)).repeat(size[0] // 8) * np.uint8(255)
    return np.ascontiguousarray(np.broadcast_to(bits[None, :, None], (size[1], size[0], 3)))


def number_of(image):
    return int(np.packbits(np.asarray(image.convert("L").resize((8, 1), 0))[0] > 127)[0])


def write_numbered(
    path, milliseconds=range(0, 4000, 100), codec="libx264", rotation=0, first=0, flips=(), **container_options
):
    """A frame at each of these times, with B-frames and a keyframe every 12."""
    with av.open(str(path), "w", options=container_options) as container:
        regular = {} if codec == "libvpx-vp9" else {"sc_threshold": "0", "b_strategy": "0"}
        container.metadata["title"] = "Creme brulee"
        stream = container.add_stream(codec, 10, options={"g": "12", "bf": "2", **regular})
        stream.codec_context.width, stream.codec_context.height = 64, 48
        stream.codec_context.time_base = Fraction(1, 10 if path.suffix in (".avi", ".mpg") else 1000)
        if rotation or flips:
            stream.set_display_rotation(rotation, **dict.fromkeys(flips, True))
        for number, time in enumerate(milliseconds, first):
            frame = av.VideoFrame.from_ndarray(numbered_frame(number % 256))
            frame.pts, frame.time_base = time, Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def write_with_sound(path, picture_starts, seconds):
    """Sound from the start, and ten numbered frames a second from `picture_starts` on."""
    with av.open(str(path), "w") as container:
        video, sound = container.add_stream("libx264", 10), container.add_stream("aac", 8000, layout="mono")
        video.codec_context.width, video.codec_context.height = 64, 48
        for tenth in range(10 * seconds):
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 800), np.float32), "fltp", "mono")
            silence.sample_rate, silence.pts = 8000, 800 * tenth
            container.mux(sound.encode(silence))
            if tenth >= 10 * picture_starts:
                frame = av.VideoFrame.from_ndarray(numbered_frame(tenth))
                frame.pts, frame.time_base = tenth, Fraction(1, 10)
                container.mux(video.encode(frame))
        container.mux(video.encode() + sound.encode())
    return path


def write_animation(path, frames=40):
    first, *rest = (Image.fromarray(numbered_frame(number)) for number in range(frames))
    first.save(path, save_all=True, append_images=rest, duration=100, lossless=True)
    return path


def write_hdr(path, colour, transfer):
    """One sRGB-like colour as a phone would record it, by the formulas of ITU-R BT.2087, BT.2100 and BT.2408."""
    to_bt2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]])
    nits = 203 * to_bt2020 @ (np.array(colour) / 255) ** 2.4
    if transfer == ColorTrc.SMPTE2084:
        light = (nits / 10_000) ** 0.1593017578125
        signal = ((0.8359375 + 18.8515625 * light) / (1 + 18.6875 * light)) ** 78.84375
    else:
        light = nits / 1000 * (nits @ [0.2627, 0.6780, 0.0593] / 1000) ** (-0.2 / 1.2)
        bright = 0.17883277 * np.log(np.maximum(12 * light - 0.28466892, 1e-9)) + 0.55991073
        signal = np.where(light <= 1 / 12, np.sqrt(3 * light), bright)
    frame = av.VideoFrame.from_ndarray(np.full((48, 64, 3), np.rint(255 * signal), np.uint8))
    with av.open(str(path), "w") as container:
        codec = (stream := container.add_stream("libx264", 1)).codec_context
        codec.width, codec.height, codec.pix_fmt = 64, 48, "yuv420p10le"
        codec.color_trc, codec.color_primaries, codec.colorspace = transfer, ColorPrimaries.BT2020, 9
        frame = frame.reformat(format="yuv420p10le", dst_colorspace=Colorspace.BT2020, dst_color_range="MPEG")
        container.mux(stream.encode(frame) + stream.encode())
    return path


def write_sound(path):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("aac", 8000, layout="mono")
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 8000), np.float32), "fltp", "mono")
        frame.sample_rate = 8000
        container.mux(stream.encode(frame) + stream.encode())
    return path
