"""Running an encoder over photos and videos, on threads that share the decoding and the encoding."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from lightning_gsir.console import progress
from lightning_gsir.errors import UserError
from lightning_gsir.features.cache import FeatureCache, block_of
from lightning_gsir.features.encoder import Encoder
from lightning_gsir.video.frames import read_frames
from lightning_gsir.video.pictures import read_photo

T = TypeVar("T")
_JOB_FRAMES = 64  # with `_MOST_WORKERS`, this bounds the memory, however long a video is
_MOST_WORKERS = 8
_CPU_BATCH = 8  # larger batches fall out of the processor's cache


@dataclass(frozen=True)
class Job:
    """A photo, or ascending times within one cache block of a video."""

    file: str
    times: Sequence[float]
    is_photo: bool


def split_into_jobs(file: str, times: Iterable[float], is_photo: bool) -> Iterator[Job]:
    for _, group in groupby(sorted(times), block_of):
        block = list(group)
        for start in range(0, len(block), _JOB_FRAMES):
            yield Job(file, block[start : start + _JOB_FRAMES], is_photo)


def _bundles(jobs: Iterable[Job]) -> Iterator[list[Job]]:
    """Small jobs, joined until they fill a batch."""
    bundle: list[Job] = []
    for job in jobs:
        bundle.append(job)
        if sum(len(job.times) for job in bundle) >= _CPU_BATCH:
            yield bundle
            bundle = []
    if bundle:
        yield bundle


def _decode(bundle: list[Job], encoder: Encoder) -> tuple[list[Job], list[Tensor]]:
    pixels: list[Tensor] = []
    for job in bundle:
        images = [read_photo(Path(job.file))] if job.is_photo else read_frames(Path(job.file), job.times)
        pixels += map(encoder.preprocess, images)
    return bundle, pixels


@torch.no_grad()
def _encode(pixels: list[Tensor], network: nn.Module, device: torch.device) -> Tensor:
    """It runs on a thread of its own, so a trainer's mixed precision cannot reach the cache."""
    return network(torch.stack(pixels).to(device)).float().cpu()


def _ahead(items: Iterable[T], count: int) -> Iterator[T]:
    """The same items, each taken `count` turns before it is given."""
    taken: deque[T] = deque()
    for item in items:
        taken.append(item)
        if len(taken) > count:
            yield taken.popleft()
    yield from taken


def _encoded(jobs: list[Job], encoder: Encoder, device: torch.device) -> Iterator[tuple[list[Job], np.ndarray]]:
    """On a CPU each worker decodes or encodes on its own cores: a network spread over all would wait for decoders."""
    network, threads, on_cpu = encoder.frozen(device), torch.get_num_threads(), device.type == "cpu"
    pictures = sum(len(job.times) for job in jobs)
    workers = min(threads, _MOST_WORKERS, pictures)
    size = min(_CPU_BATCH, -(-pictures // workers)) if on_cpu else _JOB_FRAMES
    pool = ThreadPoolExecutor(workers, initializer=torch.set_num_threads, initargs=(threads // workers,))
    encoding = pool if on_cpu else ThreadPoolExecutor(1)

    def batches(decoding: Future[tuple[list[Job], list[Tensor]]]) -> tuple[list[Job], list[Future[Tensor]]]:
        bundle, pixels = decoding.result()
        return bundle, [
            encoding.submit(_encode, pixels[i : i + size], network, device) for i in range(0, len(pixels), size)
        ]

    try:
        decodings = _ahead((pool.submit(_decode, bundle, encoder) for bundle in _bundles(jobs)), workers)
        for bundle, parts in _ahead(map(batches, decodings), workers):
            yield bundle, torch.cat([part.result() for part in parts]).numpy()
    finally:
        for executor in (pool, encoding):
            executor.shutdown(cancel_futures=True)
        torch.set_num_threads(threads)  # the workers' setting would pass to every later thread


def _extracted_times(jobs: list[Job], encoder: Encoder, cache: FeatureCache, device: torch.device) -> Iterator[float]:
    for bundle, vectors in _encoded(jobs, encoder, device):
        if vectors.shape != (sum(len(job.times) for job in bundle), encoder.width) or not np.isfinite(vectors).all():
            raise UserError(
                f"{bundle[0].file}: the encoder '{encoder.name}' did not give {encoder.width} finite numbers "
                f"for each picture (shape {vectors.shape}). Mend it, or choose another."
            )
        for job in bundle:
            cache.put(job.file, job.times, vectors[: len(job.times)])
            vectors = vectors[len(job.times) :]
            yield from job.times


def extract(jobs: list[Job], encoder: Encoder, cache: FeatureCache, device: str | torch.device = "cpu") -> None:
    """Compute the jobs and store each as soon as it is done."""
    pictures = sum(len(job.times) for job in jobs)
    done = _extracted_times(jobs, encoder, cache, torch.device(device))
    deque(progress(done, f"Encoding with {encoder.name}", pictures) if pictures > _CPU_BATCH else done, maxlen=0)
    encoder.network.cpu()
