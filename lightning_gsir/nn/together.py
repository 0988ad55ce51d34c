"""Several processes: waiting for each other's shares of long work, and parting."""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import cache
from typing import Any

from torch import distributed

from lightning_gsir.errors import UserError

LONGEST_WAIT = timedelta(days=7)  # for the slowest share; torch's own limit is 10 or 30 minutes


@contextmanager
def together(processes: int) -> Iterator[None]:
    """The block ends once every process has finished it. A fault in one share's input or disk stops them all."""
    if processes == 1 or not distributed.is_initialized():
        yield
        return
    patient: Any = distributed.new_group(timeout=LONGEST_WAIT)
    faults: list[UserError | OSError | None] = [None] * processes
    own = None
    try:
        yield
    except (UserError, OSError) as fault:
        own = fault
    distributed.all_gather_object(faults, own, patient)
    distributed.destroy_process_group(patient)
    if first := next(filter(None, faults), None):
        raise first


@cache
def part_at_exit() -> None:
    """End gloo's threads before Python does. One that frees a tensor later than that aborts the process.

    Lightning ends only NCCL's group.
    """

    @atexit.register
    def part() -> None:
        if distributed.is_initialized() and distributed.get_backend() == "gloo":
            distributed.destroy_process_group()
            gc.collect()  # the threads last as long as anything refers to the group, as a discarded DDP wrapper does
