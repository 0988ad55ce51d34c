"""Whether a model is being built for a checkpoint, and so needs no pretrained weights."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_restoring = ContextVar("restoring", default=False)


@contextmanager
def restoring() -> Iterator[None]:
    """Goes round the building of a model whose weights will come from a checkpoint."""
    token = _restoring.set(True)
    try:
        yield
    finally:
        _restoring.reset(token)


def wants_pretrained_weights() -> bool:
    """False while a model is built for a checkpoint, which then opens without any download."""
    return not _restoring.get()
