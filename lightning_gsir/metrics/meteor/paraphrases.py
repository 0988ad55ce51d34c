"""METEOR's table of five million paraphrases, as an index of hashes that is made once and kept in the cache."""

from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np

from lightning_gsir.files import atomic, cache_folder
from lightning_gsir.metrics.grams import find, spread

LONGEST = 7  # words in a phrase of the table
_CHUNK_BYTES = 1 << 17  # stays in the processor's cache
_BASE = 0x9E3779B97F4A7C15  # a stored index depends on it


class SpanHashes:
    """Hashes of any spans of texts of up to `most` bytes: a polynomial in the bytes, modulo 2**64."""

    def __init__(self, most: int) -> None:
        self._powers, self._inverses = (
            np.full(most + 1, b, np.uint64).cumprod() for b in (_BASE, pow(_BASE, -1, 2**64))
        )

    def __call__(self, text: bytes, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        sums = np.zeros(len(text) + 1, np.uint64)
        np.multiply(np.frombuffer(text, np.uint8), self._powers[: len(text)], out=sums[1:])
        sums.cumsum(out=sums)
        return (sums[ends] - sums[starts]) * self._inverses[starts]


def paraphrases_among(table: Path, phrases: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The entries with both sides among these sorted hashes, as places there. A phrase's are in the table's order."""
    sources, targets = _index(table)
    first = np.searchsorted(sources, phrases)
    listed = np.flatnonzero(sources[first.clip(max=len(sources) - 1)] == phrases)
    phrase, entries = spread(first[listed], np.searchsorted(sources, phrases[listed], "right") - first[listed])
    found, paraphrase = find(phrases, targets[entries])
    return listed[phrase[found]], paraphrase


@cache
def _index(table: Path) -> np.ndarray:
    """(2, entries): the hashes of each phrase and of its paraphrase, sorted by the first."""
    with table.open("rb") as file:
        file.seek(-8, 2)  # gzip ends with the checksum and the size of its content
        stored = cache_folder() / f"paraphrases-{file.read().hex()}.npy"
    with suppress(OSError, ValueError, EOFError):  # absent or cut short
        return np.asarray(np.load(stored, mmap_mode="r"))
    index = _hashed(table)
    index = index.take(np.argsort(index[0], kind="stable"), axis=1)
    with suppress(OSError), atomic(stored) as partial:  # where nothing can be written, each process makes its own
        np.save(partial, index)
    return index


def _hashed(table: Path) -> np.ndarray:
    """An entry is three lines: a probability, a phrase and its paraphrase."""
    from isal import igzip_threaded

    parts, rest, hashes = [], b"", SpanHashes(_CHUNK_BYTES + 1000)
    with igzip_threaded.open(table, "rb") as stream:
        while chunk := stream.read(_CHUNK_BYTES):
            text = rest + chunk
            breaks = np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n"))
            ends = breaks[: len(breaks) // 3 * 3].reshape(-1, 3).T
            parts.append(hashes(text, ends[:2] + 1, ends[1:]))
            rest = text[ends.max(initial=-1) + 1 :]
    return np.concatenate(parts, axis=1)
