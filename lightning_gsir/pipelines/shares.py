"""Sharing work out among processes, one a device."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import torch

from lightning_gsir.launchers import Launch, end_with_parent, launch
from lightning_gsir.nn.together import LONGEST_WAIT, together
from lightning_gsir.plugins import load_plugin

Work = Callable[[int, int, str], None]
"""Does one share, given its rank, the number of shares, and a device."""


def in_shares(work: Work, devices: int, on_gpu: bool, plugins: Sequence[Path] = ()) -> bool:
    """On `devices` new processes; or, under torchrun or srun, on those that it started.

    Returns when all shares are done, with `True` in the one process that should gather them.
    """
    if started := launch():
        torch.distributed.init_process_group(
            "gloo", _meeting_place(started), LONGEST_WAIT, started.processes, started.rank
        )
        try:
            with together(started.processes):
                work(started.rank, started.processes, _device(started.local_rank, on_gpu))
        finally:
            torch.distributed.destroy_process_group()
        return started.rank == 0
    if devices == 1:
        work(0, 1, _device(0, on_gpu))
        return True
    threads = max(torch.get_num_threads() // devices, 1)
    with ProcessPoolExecutor(devices, get_context("spawn")) as pool:
        for share in [pool.submit(_worker, work, rank, devices, on_gpu, threads, plugins) for rank in range(devices)]:
            share.result()
    return True


def _meeting_place(started: Launch) -> str:
    if started.launcher == "torchrun":
        return "env://"
    from lightning_gsir.callbacks.srun import SrunTasks  # it imports Lightning

    tasks = SrunTasks()
    return f"tcp://{tasks.main_address}:{tasks.main_port}"


def _worker(work: Work, rank: int, size: int, on_gpu: bool, threads: int, plugins: Sequence[Path]) -> None:
    end_with_parent()
    os.environ["LOCAL_RANK"] = str(rank)  # only the first shows its progress
    torch.set_num_threads(threads)
    for plugin in plugins:
        load_plugin(plugin)
    work(rank, size, _device(rank, on_gpu))


def _device(local_rank: int, on_gpu: bool) -> str:
    return f"cuda:{local_rank % torch.cuda.device_count()}" if on_gpu else "cpu"
