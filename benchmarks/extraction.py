"""Extraction from a video file, beside the same encoder on frames that are already in memory."""

import argparse
import tempfile
from collections import deque
from collections.abc import Callable
from itertools import cycle, islice
from pathlib import Path

import av
import numpy as np
import torch
from PIL import Image

from benchmarks._timing import seconds_of
from lightning_gsir.cli.process import tune_process
from lightning_gsir.features.cache import FeatureCache
from lightning_gsir.features.extraction import batch_size, extract
from lightning_gsir.features.jobs import split_into_jobs
from lightning_gsir.features.names import load_encoder
from lightning_gsir.features.store import FeatureStore
from lightning_gsir.nn.devices import best_device
from lightning_gsir.schema import Recipe
from lightning_gsir.video.frames import read_frames, video_duration
from lightning_gsir.video.rows import row_count, row_times

REPEATS = 9


def write_panning_video(path: Path, seconds: int = 40, height: int = 360) -> None:
    """16:9 at 30 frames a second, with B-frames and a keyframe every 5 s, as a video site serves it."""
    width = height * 16 // 9
    blots = np.random.default_rng(0).integers(0, 256, (45, 400, 3), np.uint8)
    scene = np.asarray(Image.fromarray(blots).resize((5 * width, height), Image.Resampling.BICUBIC))
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", 30, options={"preset": "veryfast", "g": "150"})
        stream.codec_context.width, stream.codec_context.height = width, height
        for left in islice(cycle(range(0, 4 * width, 2)), 30 * seconds):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(scene[:, left : left + width].copy())))
        container.mux(stream.encode())


@torch.no_grad()
def measure(videos: list[Path], name: str, fps: float, scratch: Path) -> None:
    encoder, device = load_encoder(name), best_device()
    network = encoder.frozen(device)
    times = {video: row_times(range(row_count(video_duration(video), fps)), fps) for video in videos}
    jobs = [job for video in videos for job in split_into_jobs(str(video), times[video], is_photo=False)]
    recipes = [Recipe(id=str(video), video=str(video)) for video in videos]

    def decode() -> list[Image.Image]:
        return [image for video in videos for image in read_frames(video, times[video])]

    def decode_all() -> None:
        for video in videos:
            with av.open(str(video)) as container:
                deque(container.decode(video=0), maxlen=0)

    def encode(batch: torch.Tensor) -> list[torch.Tensor]:
        return [network(part.to(device)).cpu() for part in batch.split(batch_size(device))]

    images = decode()
    pixels = torch.stack([encoder.preprocess(image) for image in images])
    works: dict[str, Callable[[], object]] = {
        "the network alone, on ready tensors (baseline)": lambda: encode(pixels),
        "the encoder on frames in memory": lambda: encode(torch.stack([*map(encoder.preprocess, images)])),
        "extraction, from the file to the cache": lambda: extract(jobs, encoder, FeatureCache(name, scratch), device),
        "the second time": lambda: [*map(FeatureStore(recipes, name, fps, scratch).timeline, recipes)],
        "decoding the needed frames alone": decode,
        "decoding every frame alone": decode_all,
    }
    turns = np.array([[seconds_of(work) for work in works.values()] for _ in range(REPEATS)])
    seconds, shares = np.median(turns, 0), np.median(turns[:, :1] / turns, 0)  # within a turn, since speeds drift
    print(f"{name}, {len(images)} frames of {images[0].width}x{images[0].height}, {torch.get_num_threads()} threads")
    print(f"{'':48}{'frames/s':>10}{'of baseline':>13}")
    for label, spent, share in zip(works, seconds, shares, strict=True):
        print(f"{label:48}{len(images) / spent:10.1f}{share:13.0%}")


if __name__ == "__main__":
    tune_process()  # as the command line does
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", nargs="*", type=Path, help="By default, a generated one.")
    parser.add_argument("--encoder", default="timm/resnet50.a1_in1k")
    parser.add_argument("--fps", type=float, default=2)
    parser.add_argument("--height", type=int, default=360, help="Of the generated video.")
    parser.add_argument("--seconds", type=int, default=64, help="Of the generated video.")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if not args.videos:
            args.videos = [Path(scratch, "panning.mp4")]
            write_panning_video(args.videos[0], args.seconds, args.height)
        measure(args.videos, args.encoder, args.fps, Path(scratch))
