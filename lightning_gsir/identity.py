"""Telling whether two files have the same content, while reading each file as seldom as possible."""

import hashlib
import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import xxhash

from lightning_gsir.files import cache_folder

_WHOLE_UP_TO_BYTES = 8 << 20  # samples could miss the few numbers in which two small matrices differ
_SAMPLES, _SAMPLE_BYTES = 32, 32 << 10
_READ_BYTES = 1 << 20
_RECORD = re.compile(r"(\w{32}) (\w{32})\n")  # a line that a full disk cut short does not match


class _State(NamedTuple):
    """Any write changes it: the change time moves even when a copy keeps the size and the modification time."""

    size: int
    modified: int
    changed: int


class Part(NamedTuple):
    """One of the things that a file holds. It is hashed as if it were a file of its own."""

    name: str
    size: int
    read: Callable[[int, int], bytes]  # from a start to a stop


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


def file_identity(path: Path) -> str:
    """Of the file's place, size and dates. It reads nothing, and changes with any write, move or `chmod`."""
    return digest(os.path.realpath(path), *_state(path.stat()))


def bytes_identity(content: bytes) -> str:
    """The `content_identity` of a file that holds these bytes."""
    return xxhash.xxh3_128_hexdigest(content)


def content_identity(path: Path | str, cache: Path | None = None, part: Part | None = None) -> str:
    """A hash of the whole file. It is remembered in `cache`, by default the user's, until the file's dates change."""
    return _remembered(_hash_whole, path, os.stat(path), cache, part)  # noqa: PTH116 (a `Path` costs more than the stat)


def sampled_identity(path: Path | str, part: Part | None = None) -> str:
    """Recognises a copy, quickly at any size. It may miss an edit of a large file, so no cached result rests on it."""
    status = os.stat(path)  # noqa: PTH116
    if not (size := part.size if part else status.st_size):  # as pipes and devices say too, which might never end
        return bytes_identity(b"")
    return _remembered(_hash_samples if size > _WHOLE_UP_TO_BYTES else _hash_whole, path, status, None, part)


def _state(status: os.stat_result) -> _State:
    return _State(status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def _hash_whole(part: Part) -> str:
    hashed = xxhash.xxh3_128()
    for start in range(0, part.size, _READ_BYTES):
        hashed.update(part.read(start, start + _READ_BYTES))
    return hashed.hexdigest()


def _hash_samples(part: Part) -> str:
    """The size, and evenly spread samples from the first byte to the last."""
    hashed = xxhash.xxh3_128(f"samples of {part.size} bytes".encode())
    for sample in range(_SAMPLES):
        start = (part.size - _SAMPLE_BYTES) * sample // (_SAMPLES - 1)
        hashed.update(part.read(start, start + _SAMPLE_BYTES))
    return hashed.hexdigest()


@contextmanager
def _all_of(path: Path, size: int) -> Iterator[Part]:
    with path.open("rb") as file:

        def read(start: int, stop: int) -> bytes:
            file.seek(start)
            return file.read(stop - start)

        yield Part("", size, read)


def _remembered(
    method: Callable[[Part], str], path: Path | str, status: os.stat_result, root: Path | None, part: Part | None
) -> str:
    state, inode = _state(status), (status.st_dev, status.st_ino)
    kind = f"{method.__name__} {part.name}" if part else method.__name__
    log, known, key = _looked_up(kind, os.fspath(path), inode, state, root)
    if key not in known:
        _wait_for_next_date(state)
        with nullcontext(part) if part else _all_of(Path(path), state.size) as content:
            known[key] = method(content)
        with suppress(OSError):  # a cache that is read-only goes without
            log.parent.mkdir(parents=True, exist_ok=True)
            with log.open("a") as file:
                file.write(f"{key} {known[key]}\n")
    return known[key]


@cache
def _looked_up(
    kind: str, path: str, inode: tuple[int, int], state: _State, root: Path | None
) -> tuple[Path, dict[str, str], str]:
    """The folder's log, what it lists, and this hash's key. `inode` tells this process that a link leads elsewhere."""
    folder, name = os.path.split(os.path.realpath(path))
    return *_log(folder, root), digest(kind, name, *state)


@cache
def _log(folder: str, root: Path | None) -> tuple[Path, dict[str, str]]:
    """The file that lists the hashes of one folder's files, and what it lists. Runs only ever add lines to it."""
    log = (root or cache_folder()) / "identities" / digest(folder)
    try:
        return log, dict(_RECORD.findall(log.read_text(errors="replace")))
    except OSError:
        return log, {}


def _wait_for_next_date(state: _State) -> None:
    """Dates move in ticks, so a second write within the tick of the first would leave them as they are."""
    latest = max(state.modified, state.changed)
    tick = 0.02 if state.changed % 10**9 else 2.0  # seconds; some file systems keep no fractions
    if 0 <= (age := time.time() - latest / 1e9) < tick:
        time.sleep(tick - age)
