"""The pieces in which extraction is done and shared out."""

from collections import defaultdict
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

from filelock import FileLock, Timeout

from lightning_gsir.features.cache import FeatureCache, block_of

JOB_FRAMES = 64  # with the number of decoders, this bounds the memory, however long a video is
_PORTIONS = 64  # each takes an open file


@dataclass(frozen=True)
class Job:
    """A photo, or ascending times within one cache block of a video."""

    file: str
    times: Sequence[float]
    is_photo: bool
    lock: Path | None = None  # of its portion, where other runs may have the same jobs


def split_into_jobs(file: str, times: Iterable[float], is_photo: bool) -> Iterator[Job]:
    for _, group in groupby(sorted(times), block_of):
        block = list(group)
        for start in range(0, len(block), JOB_FRAMES):
            yield Job(file, block[start : start + JOB_FRAMES], is_photo)


def in_portions(jobs: list[Job], receipt: Path) -> list[Job]:
    """With locks named after the receipt, so that runs which need the same features share the work."""
    locks = [receipt.with_name(f".{receipt.name}-{number}") for number in range(_PORTIONS)]
    return [replace(job, lock=locks[index * _PORTIONS // len(jobs)]) for index, job in enumerate(jobs)]


def still_to_do(jobs: Iterable[Job], cache: FeatureCache) -> Iterator[Job]:
    return (replace(job, times=times) for job in jobs if (times := cache.missing(job.file, job.times)))


def in_rounds(jobs: list[Job], cache: FeatureCache) -> Generator[Iterator[Job], None, None]:
    """Each round gives the portions that no other run is at, and keeps them locked until the next is asked for.

    Between rounds it waits for the others. What a run that died has left undone comes in a later round.
    """
    portions: dict[Path | None, list[Job]] = defaultdict(list)
    for job in jobs:
        portions[job.lock].append(job)
    if unlocked := portions.pop(None, None):
        yield iter(unlocked)
    locks = list(filter(None, portions))

    def free_portions(held: ExitStack) -> Iterator[Job]:
        for lock in filter(portions.get, locks):
            with suppress(Timeout):
                held.enter_context(FileLock(lock).acquire(blocking=False))
                yield from still_to_do(portions.pop(lock), cache)

    while portions:
        with ExitStack() as held:
            yield free_portions(held)
        if taken := next(filter(portions.get, locks), None):
            with FileLock(taken):
                pass
    for lock in locks:  # every portion is done, so none needs its lock any longer
        with suppress(OSError):
            lock.unlink()
