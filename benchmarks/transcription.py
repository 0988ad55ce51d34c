"""Transcription of narrated videos: its speed, and its errors where `NAME.txt` beside a video has the true words."""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import av
import numpy as np
from nltk import edit_distance

from lightning_gsir.cli.process import tune_process
from lightning_gsir.features.transcription import Transcriber
from lightning_gsir.text.word_boundaries import WORD
from lightning_gsir.video.frames import video_duration

SCRIPT = """Hello, and welcome to my kitchen. Today we are making a simple soup. First, peel the potatoes and cut them
into cubes. My father taught me this one. Melt the butter in a large pot. Add the onion and fry it until it is soft.
That smells good already. Pour in the stock and bring it to a boil. Let the soup simmer until the potatoes are tender.
Blend it until it is smooth. Season it with salt and pepper, and serve it with bread. Thank you for watching."""


def write_narrated(video: Path) -> None:
    """A blank picture, and the script in espeak-ng's voice."""
    video.with_suffix(".txt").write_text(SCRIPT)
    subprocess.run(["espeak-ng", "-v", "en-us", "-s", "140", "-w", video.with_suffix(".wav"), SCRIPT], check=True)
    with av.open(video.with_suffix(".wav")) as source, av.open(video, "w") as container:
        pictures = container.add_stream("libx264", 10, width=32, height=32)
        sound = container.add_stream_from_template(source.streams.audio[0])
        for _ in range(10 * source.duration // av.time_base):
            container.mux(pictures.encode(av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8))))
        container.mux(pictures.encode())
        for packet in source.demux():
            if packet.size:
                packet.stream = sound
                container.mux(packet)


def measure(videos: list[Path], model: str, scratch: Path) -> None:
    transcriber = Transcriber(model, None, None, scratch)
    transcriber._whisper  # noqa: B018 (loading is left out of the times)
    for video in videos:
        clocks = time.perf_counter(), time.process_time()
        lines = transcriber.transcripts([video])[video].lines
        wall, processor = time.perf_counter() - clocks[0], time.process_time() - clocks[1]
        errors = ""
        if (truth := video.with_suffix(".txt")).is_file():
            texts = truth.read_text(), " ".join(line.text for line in lines)
            said, heard = (WORD.findall(text.lower()) for text in texts)
            errors = f"{edit_distance(said, heard)} of {len(said)}"
        print(f"{model:10}{video.name:24}{video_duration(video):8.0f}{wall:8.1f}{processor:8.1f}{errors:>14}")


if __name__ == "__main__":
    tune_process()  # as the command line does
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", nargs="*", type=Path, help="By default, one that espeak-ng narrates.")
    parser.add_argument("--models", nargs="+", default=["tiny", "base", "small"])
    args = parser.parse_args()
    if not (args.videos or shutil.which("espeak-ng")):
        print("Name some narrated videos, or install espeak-ng.")
        sys.exit()
    with tempfile.TemporaryDirectory() as scratch:
        if not args.videos:
            write_narrated(video := Path(scratch, "soup.mkv"))
            args.videos = [video]
        print(f"{'':34}{'lasts':>8}{'wall':>8}{'CPU':>8}{'wrong words':>14}")
        for model in args.models:
            measure(args.videos, model, Path(scratch))
