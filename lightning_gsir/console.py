"""Notes and progress bars. They go to standard error, since standard output is for results."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stdout
from contextvars import ContextVar
from typing import TextIO, TypeVar

T = TypeVar("T")
_results: ContextVar[TextIO] = ContextVar("results")


def is_first_process() -> bool:
    overall = "RANK" if "RANK" in os.environ else "SLURM_PROCID"  # torchrun's first may be in any task of srun
    return all(os.environ.get(name, "0") == "0" for name in (overall, "LOCAL_RANK", "NODE_RANK"))


@contextmanager
def only_results_on_stdout() -> Iterator[None]:
    """Libraries print their progress to standard output. Within this block it goes to standard error."""
    token = _results.set(sys.stdout)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        _results.reset(token)


def result_stream() -> TextIO:
    return _results.get(sys.stdout)


def note(message: str) -> None:
    """Tell the user something, once however many processes run."""
    if is_first_process():
        print(message, file=sys.stderr)


def progress(items: Iterable[T], description: str, total: int | None = None, delay: float = 0) -> Iterator[T]:
    """The bar shows after `delay` seconds."""
    from tqdm import tqdm

    interval = 0.1 if sys.stderr.isatty() else 30  # a log file keeps every redraw
    yield from tqdm(items, description, total, mininterval=interval, delay=delay, disable=not is_first_process())
