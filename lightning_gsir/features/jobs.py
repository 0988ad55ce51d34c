"""The pieces in which extraction is done and shared out."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from lightning_gsir.features.cache import block_of

JOB_FRAMES = 64  # with the number of decoders, this bounds the memory, however long a video is


@dataclass(frozen=True)
class Job:
    """A photo, or ascending times within one cache block of a video."""

    file: str
    times: Sequence[float]
    is_photo: bool


def split_into_jobs(file: str, times: Iterable[float], is_photo: bool) -> Iterator[Job]:
    for _, group in groupby(sorted(times), block_of):
        block = list(group)
        for start in range(0, len(block), JOB_FRAMES):
            yield Job(file, block[start : start + JOB_FRAMES], is_photo)
