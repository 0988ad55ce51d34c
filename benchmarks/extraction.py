"""Extraction from a video file, beside the same encoder on frames that are already in memory.

python -m benchmarks.extraction [VIDEO] [ENCODER] [FPS]
"""

import sys
import tempfile
import time
from collections.abc import Callable
from itertools import cycle, islice
from pathlib import Path

import av
import numpy as np
import torch
from PIL import Image

from lightning_gsir.features.cache import FeatureCache
from lightning_gsir.features.encoder import load_encoder
from lightning_gsir.features.extraction import extract, split_into_jobs
from lightning_gsir.features.store import FeatureStore
from lightning_gsir.nn.devices import best_device
from lightning_gsir.schema import Recipe
from lightning_gsir.video.frames import read_frames, video_duration
from lightning_gsir.video.rows import row_count, row_times

REPEATS, BATCH = 2, 8


def write_panning_video(path: Path, seconds: int = 40) -> None:
    """640x360 at 30 frames a second, with B-frames and a keyframe every 5 s, as a video site serves it."""
    blots = np.random.default_rng(0).integers(0, 256, (45, 400, 3), np.uint8)
    scene = np.asarray(Image.fromarray(blots).resize((3200, 360), Image.Resampling.BICUBIC))
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", 30, options={"preset": "veryfast", "g": "150"})
        stream.width, stream.height = 640, 360
        for left in islice(cycle(range(0, 2560, 2)), 30 * seconds):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(scene[:, left : left + 640].copy())))
        container.mux(stream.encode())


def best_seconds(work: Callable[[], object]) -> float:
    times = []
    for _ in range(REPEATS):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


@torch.no_grad()
def measure(video: Path, name: str, fps: float, scratch: Path) -> None:
    encoder, device = load_encoder(name), best_device()
    network = encoder.frozen(device)
    times = row_times(range(row_count(video_duration(video), fps)), fps)
    images = list(read_frames(video, times))
    pixels = torch.stack([encoder.preprocess(image) for image in images])
    jobs, recipe = list(split_into_jobs(str(video), times, is_photo=False)), Recipe(id="video", video=str(video))

    def encode(batch: torch.Tensor) -> list[torch.Tensor]:
        return [network(part.to(device)).cpu() for part in batch.split(BATCH)]

    def decode_all() -> None:
        with av.open(str(video)) as container:
            for _ in container.decode(video=0):
                pass

    works: dict[str, Callable[[], object]] = {
        "the network alone, on ready tensors (baseline)": lambda: encode(pixels),
        "the encoder on frames in memory": lambda: encode(torch.stack([*map(encoder.preprocess, images)])),
        "extraction, from the file to the cache": lambda: extract(jobs, encoder, FeatureCache(name, scratch), device),
        "the second time": lambda: FeatureStore([recipe], name, fps, scratch).timeline(recipe),
        "decoding the needed frames alone": lambda: list(read_frames(video, times)),
        "decoding every frame alone": decode_all,
    }
    seconds = {label: best_seconds(work) for label, work in works.items()}
    baseline = seconds["the network alone, on ready tensors (baseline)"]
    print(f"{name}, {len(times)} frames of {images[0].width}x{images[0].height}, {torch.get_num_threads()} threads")
    print(f"{'':48}{'frames/s':>10}{'of baseline':>13}")
    for label, spent in seconds.items():
        print(f"{label:48}{len(times) / spent:10.1f}{baseline / spent:13.0%}")


def main(video: str | None = None, encoder: str = "timm/resnet50.a1_in1k", fps: str = "2") -> None:
    with tempfile.TemporaryDirectory() as scratch:
        if video is None:
            write_panning_video(path := Path(scratch) / "panning.mp4")
        measure(Path(video) if video else path, encoder, float(fps), Path(scratch))


if __name__ == "__main__":
    main(*sys.argv[1:])
