"""Small videos whose frames say which they are."""

from fractions import Fraction

import av
import numpy as np


def numbered_frame(number, size=(64, 48)):
    """Eight stripes hold the number's bits, which survive any codec."""
    bits = np.unpackbits(np.uint8(number)).repeat(size[0] // 8) * np.uint8(255)
    return np.ascontiguousarray(np.broadcast_to(bits[None, :, None], (size[1], size[0], 3)))


def number_of(image):
    return int(np.packbits(np.asarray(image.convert("L").resize((8, 1), 0))[0] > 127)[0])


def write_numbered(path, milliseconds=range(0, 4000, 100), codec="libx264", rotation=0, first=0, **container_options):
    """A frame at each of these times, with B-frames and a keyframe every 12."""
    with av.open(str(path), "w", options=container_options) as container:
        regular = {} if codec == "libvpx-vp9" else {"sc_threshold": "0", "b_strategy": "0"}
        container.metadata["title"] = "Creme brulee"
        stream = container.add_stream(codec, 10, options={"g": "12", "bf": "2", **regular})
        stream.codec_context.width, stream.codec_context.height = 64, 48
        stream.codec_context.time_base = Fraction(1, 10 if path.suffix in (".avi", ".mpg") else 1000)
        if rotation:
            stream.set_display_rotation(rotation)
        for number, time in enumerate(milliseconds, first):
            frame = av.VideoFrame.from_ndarray(numbered_frame(number % 256))
            frame.pts, frame.time_base = time, Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def write_sound(path):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("aac", 8000, layout="mono")
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 8000), np.float32), "fltp", "mono")
        frame.sample_rate = 8000
        container.mux(stream.encode(frame) + stream.encode())
    return path
