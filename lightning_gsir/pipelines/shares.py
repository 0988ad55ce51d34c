"""Sharing work out among processes, one a device."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from datetime import timedelta
from multiprocessing import get_context
from pathlib import Path

import torch

from lightning_gsir.plugins import load_plugin

Work = Callable[[int, int, str], None]
"""Does one share, given its rank, the number of shares, and a device."""

_LONGEST_WAIT = timedelta(days=1)  # for the slowest process, under torchrun


def in_shares(work: Work, devices: int, on_gpu: bool, plugins: Sequence[Path] = ()) -> bool:
    """On `devices` new processes; or, under torchrun, on those that it started.

    Returns when all shares are done, with `True` in the one process that should gather them.
    """
    if (size := int(os.environ.get("WORLD_SIZE", 1))) > 1:
        torch.distributed.init_process_group("gloo", timeout=_LONGEST_WAIT)
        rank = torch.distributed.get_rank()
        work(rank, size, _device(int(os.environ.get("LOCAL_RANK", 0)), on_gpu))
        torch.distributed.barrier()
        torch.distributed.destroy_process_group()
        return rank == 0
    if devices == 1:
        work(0, 1, _device(0, on_gpu))
        return True
    threads = max(torch.get_num_threads() // devices, 1)
    with ProcessPoolExecutor(devices, get_context("spawn")) as pool:
        for share in [pool.submit(_worker, work, rank, devices, on_gpu, threads, plugins) for rank in range(devices)]:
            share.result()
    return True


def _worker(work: Work, rank: int, size: int, on_gpu: bool, threads: int, plugins: Sequence[Path]) -> None:
    os.environ["LOCAL_RANK"] = str(rank)  # only the first shows its progress
    torch.set_num_threads(threads)
    for plugin in plugins:
        load_plugin(plugin)
    work(rank, size, _device(rank, on_gpu))


def _device(local_rank: int, on_gpu: bool) -> str:
    return f"cuda:{local_rank % torch.cuda.device_count()}" if on_gpu else "cpu"
