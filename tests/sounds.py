"""Videos with sound, and stand-ins that hear a tone as a word."""

from fractions import Fraction

import av
import numpy as np
import torch
from scipy.ndimage import find_objects, label, maximum_filter1d

from lightning_gsir.features.listening.lines import Word
from lightning_gsir.features.listening.whisper import Recognised

RATE = 16_000
WORDS = [" Cut", " the", " yam.", " Mash", " it.", "芋を", "切る。"]
_HERTZ, _WORD_SECONDS, _GAP_SECONDS = 300, 0.4, 0.05


def said(seconds, sentences):
    """`sentences` has the words that start at each second."""
    sound, clock = np.zeros(int(seconds * RATE), np.float32), np.arange(int(_WORD_SECONDS * RATE)) / RATE
    for start, words in sentences.items():
        for place, word in enumerate(words):
            first = int((start + place * (_WORD_SECONDS + _GAP_SECONDS)) * RATE)
            sound[first : first + len(clock)] = 0.5 * np.sin(2 * np.pi * _HERTZ * (1 + WORDS.index(word)) * clock)
    return sound


def write_with_tracks(path, *tracks, late=0, default=None, languages=(), codec="mp3"):
    """Each track is 16 kHz, of shape (samples,) or (2, samples), and starts `late` seconds after the pictures."""
    with av.open(str(path), "w") as container:
        video = container.add_stream("libx264", 1, options={"preset": "ultrafast"})
        video.codec_context.width, video.codec_context.height = 32, 32
        layouts = ["mono" if track.ndim == 1 else "stereo" for track in tracks]
        streams = [container.add_stream(codec, RATE, layout=layout) for layout in layouts]
        for stream, language in zip(streams, languages, strict=False):
            stream.metadata["language"] = language
        if default is not None:
            streams[default].disposition = av.stream.Disposition.default.value
        for second in range(late + max([track.shape[-1] // RATE for track in tracks], default=2)):
            frame = av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8))
            frame.pts, frame.time_base = second, Fraction(1)
            container.mux(video.encode(frame))
            for stream, track, layout in zip(streams, tracks, layouts, strict=True) if second >= late else ():
                part = np.atleast_2d(track)[:, (second - late) * RATE :][:, :RATE].astype(np.float32)
                sound = av.AudioFrame.from_ndarray(np.ascontiguousarray(part), "fltp", layout)
                sound.sample_rate, sound.pts, sound.time_base = RATE, second * RATE, Fraction(1, RATE)
                container.mux(stream.encode(sound))
        for stream in (video, *streams):
            container.mux(stream.encode())
    return path


class LoudnessDetector:
    def audio_forward(self, sound, rate):
        frames = sound[:, : sound.shape[1] // 512 * 512].reshape(1, -1, 512)
        return (frames.abs().amax(-1) > 0.2).to(torch.float32)


class ToneRecogniser:
    """In Whisper's place. `batches` has the seconds of the windows that it was given."""

    def __init__(self):
        self.loads, self.batches = [], []

    def load(self, name, device):
        self.loads.append(name)
        return self

    def recognise(self, sounds, language):
        self.batches.append([len(sound) / RATE for sound in sounds])
        windows = [self.words(sound) for sound in sounds]
        is_japanese = any(not word.text.isascii() for words in windows for word in words or ())
        return Recognised(windows, language or ("ja" if is_japanese else "en"))

    def words(self, sound):
        words = []
        for (run,) in find_objects(label(maximum_filter1d(np.abs(sound), 100) > 0.2)[0]):
            hertz = np.abs(np.fft.rfft(sound[run], RATE)).argmax()
            words.append(Word(WORDS[round(hertz / _HERTZ) - 1], run.start / RATE, run.stop / RATE))
        return words
