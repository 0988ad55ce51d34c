"""Running an encoder over photos and videos, while other threads decode what comes next."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from lightning_gsir.console import progress
from lightning_gsir.errors import UserError
from lightning_gsir.features.cache import FeatureCache
from lightning_gsir.features.encoder import Encoder
from lightning_gsir.features.jobs import JOB_FRAMES, Job, in_rounds
from lightning_gsir.launchers import cores_under_torchrun
from lightning_gsir.video.frames import read_frames
from lightning_gsir.video.pictures import read_photo

_DECODERS = 8
_FEW_PICTURES = 8


def batch_size(device: torch.device) -> int:
    """Large batches fall out of a processor's cache. But on one thread, torch has slow 1x1 convolutions below 16."""
    return JOB_FRAMES if device.type != "cpu" else 8 if torch.get_num_threads() > 1 else 16


def _bundles(jobs: Iterable[Job], size: int) -> Iterator[list[Job]]:
    """Small jobs, joined until they fill a batch."""
    bundle: list[Job] = []
    for job in jobs:
        bundle.append(job)
        if sum(len(job.times) for job in bundle) >= size:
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


@contextmanager
def _decoders(threads: int) -> Iterator[ThreadPoolExecutor]:
    """Threads in which torch starts no threads of its own. Those would spin, and hold up the network's."""
    usual = torch.get_num_threads()
    try:
        with ThreadPoolExecutor(threads, initializer=torch.set_num_threads, initargs=(1,)) as pool:
            yield pool
    finally:
        torch.set_num_threads(usual)  # new threads take the number that was set last


def _decoded_ahead(bundles: Iterable[list[Job]], encoder: Encoder) -> Iterator[tuple[list[Job], list[Tensor]]]:
    threads = min(max(torch.get_num_threads(), cores_under_torchrun()), _DECODERS)
    pending: deque[Future[tuple[list[Job], list[Tensor]]]] = deque()
    with _decoders(threads) as pool:
        for bundle in bundles:
            pending.append(pool.submit(_decode, bundle, encoder))
            if len(pending) > threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


@torch.no_grad()
def _encode(pixels: list[Tensor], network: nn.Module, device: torch.device) -> np.ndarray:
    size = batch_size(device)
    with torch.autocast(device.type, enabled=False):  # a trainer's mixed precision must not reach the cache
        batches = (torch.stack(pixels[start : start + size]).to(device) for start in range(0, len(pixels), size))
        return torch.cat([network(batch) for batch in batches]).float().cpu().numpy()


def _extracted_times(
    jobs: Iterable[Job], encoder: Encoder, cache: FeatureCache, device: torch.device
) -> Iterator[float]:
    network = encoder.frozen(device)
    for bundle, pixels in _decoded_ahead(_bundles(jobs, batch_size(device)), encoder):
        vectors = _encode(pixels, network, device)
        if vectors.shape != (len(pixels), encoder.width) or not np.isfinite(vectors).all():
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
    with closing(in_rounds(jobs, cache)) as rounds:  # after an error too, it lets go of its locks
        done = (time for mine in rounds for time in _extracted_times(mine, encoder, cache, torch.device(device)))
        title = f"Encoding with {encoder.name} on {device}"
        deque(progress(done, title, pictures) if pictures > _FEW_PICTURES else done, maxlen=0)
    encoder.network.cpu()
