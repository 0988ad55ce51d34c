"""Checking many configs at once. Each runs in a worker process, so that a crash or a hang costs only its own rows."""

import multiprocessing
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from tempfile import TemporaryDirectory
from threading import RLock
from time import monotonic
from typing import Any

import torch
from tqdm import tqdm

from lightning_gsir.console import note
from lightning_gsir.doctor.kitchen import write_kitchen
from lightning_gsir.doctor.machine import cores, precisions
from lightning_gsir.doctor.rows import REFERENCE, Row, Variant
from lightning_gsir.errors import UserError
from lightning_gsir.nn.devices import precision_on
from lightning_gsir.registry import MODULES
from lightning_gsir.training.configs import packaged, read_config

_MOST_WORKERS = 6  # each takes a gigabyte or two, and most of one on a GPU


def model_configs() -> list[str]:
    """The packaged configs that are no overlays."""
    return [name for name in packaged("configs") if "class_path" in read_config(name).get("model", {})]


def variants_of(name: str, device: torch.device, fast: bool) -> list[Variant]:
    """The reference comes first. The fast path runs in one precision, since compiling takes a minute."""
    if not (model := read_config(name).get("model", {}).get("class_path")):
        raise UserError(f"The config '{name}' names no model, so there is nothing to check.")
    variants = [REFERENCE, *(Variant(device.type, precision) for precision in precisions(device))]
    if fast and getattr(MODULES[model], "has_fast_path", False):
        variants.append(Variant(device.type, precision_on(device, None, True), fast=True))
    return list(dict.fromkeys(variants))


def check(
    configs: Sequence[str], device: torch.device, fast: bool, seconds: float, prepare: Callable[[], None]
) -> list[Row]:
    """`prepare` sets up each worker's process. What is not finished after `seconds` has failed."""
    deadline, plans = monotonic() + seconds, {name: variants_of(name, device, fast) for name in configs}
    count = min(len(plans), _MOST_WORKERS, max(2, cores() // 2))
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch, ThreadPoolExecutor(count) as threads:
        write_kitchen(kitchen := Path(scratch, "kitchen"))
        workers, idle = [_Worker(kitchen, max(1, cores() // count), prepare) for _ in range(count)], SimpleQueue[Any]()
        for worker in workers:
            idle.put(worker)

        def rows_of(name: str) -> list[Row]:
            worker = idle.get()
            try:
                return list(worker.rows(name, plans[name], deadline))
            finally:
                idle.put(worker)

        try:
            slowest_first = sorted(plans, key=lambda name: not plans[name][-1].fast)
            jobs = {name: threads.submit(rows_of, name) for name in slowest_first}
            return [row for name in plans for row in jobs[name].result()]
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
            for worker in workers:
                worker.stop()


class _Worker:
    """A process that is started when it is needed, and anew after a failure, which may leave a GPU unusable for it."""

    def __init__(self, *settings: Any) -> None:
        self.settings, self.process = settings, None

    def rows(self, name: str, variants: list[Variant], deadline: float) -> Iterator[Row]:
        done: list[Row] = []
        try:
            if monotonic() >= deadline:
                raise TimeoutError
            self._start()
            self.connection.send((name, variants))
            while row := self._receive(deadline):
                done.append(row)
                yield row
        except (EOFError, OSError) as error:
            late, code = isinstance(error, TimeoutError), self.stop()
            reason = "Not finished in time. Raise --minutes." if late else f"Its process ended with the code {code}."
            done += (lost := [Row(name, *variant, "failed", reason) for variant in variants[len(done) :][:1]])
            yield from lost
        if failed := any(row.result == "failed" for row in done):
            self.stop()
        note(f"{name}: {'failed' if failed else done[-1].result}")

    def _start(self) -> None:
        if not self.process:
            context = multiprocessing.get_context("spawn")  # CUDA and MPS do not survive a fork
            self.connection, theirs = context.Pipe()
            process: Any = context.Process(target=_serve, args=(theirs, *self.settings), daemon=True)
            with theirs:
                process.start()
            self.process = process

    def _receive(self, deadline: float) -> Row | None:
        if not self.connection.poll(max(0, deadline - monotonic())):
            raise TimeoutError
        return self.connection.recv()

    def stop(self) -> int | None:
        process, self.process = self.process, None
        if process:
            process.join(0.2)  # one that has crashed keeps its own exit code
            process.kill()
            process.join()
        return process and process.exitcode


def _serve(connection: Any, kitchen: Path, threads: int, prepare: Callable[[], None]) -> None:
    with Path(os.devnull).open("w") as nowhere:  # libraries' warnings would bury the table
        for stream in 1, 2:
            os.dup2(nowhere.fileno(), stream)
    os.environ["HF_HUB_OFFLINE"] = "1"
    os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", str(threads))
    torch.set_num_threads(min(threads, torch.get_num_threads()))
    tqdm.set_lock(RLock())  # its own lock is a semaphore, which a killed process would leave behind
    prepare()
    from huggingface_hub import constants

    from lightning_gsir.doctor.config_check import check_config

    constants.HF_HUB_OFFLINE = True  # in case it was imported before the variable was set
    with suppress(EOFError):
        while True:
            name, variants = connection.recv()
            for row in check_config(name, variants, kitchen):
                connection.send(row)
            connection.send(None)
