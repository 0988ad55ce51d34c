"""Telling whether two files have the same content, while reading each file as seldom as possible."""

import hashlib
import os
import re
import time
from collections.abc import Callable
from contextlib import suppress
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


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


def file_identity(path: Path) -> str:
    """Of the file's place, size and dates. It reads nothing, and changes with any write, move or `chmod`."""
    return digest(os.path.realpath(path), *_state(path.stat()))


def bytes_identity(content: bytes) -> str:
    """The `content_identity` of a file that holds these bytes."""
    return xxhash.xxh3_128_hexdigest(content)


def content_identity(path: Path | str, cache: Path | None = None) -> str:
    """A hash of the whole file. It is remembered in `cache`, by default the user's, until the file's dates change."""
    return _remembered(_hash_whole, path, os.stat(path), cache)  # noqa: PTH116 (a `Path` costs more than the stat)


def sampled_identity(path: Path | str) -> str:
    """Recognises a copy, quickly at any size. It may miss an edit of a large file, so no cached result rests on it."""
    status = os.stat(path)  # noqa: PTH116
    if not status.st_size:  # as pipes and devices say too, whose reading might never end
        return bytes_identity(b"")
    return _remembered(_hash_samples if status.st_size > _WHOLE_UP_TO_BYTES else _hash_whole, path, status, None)


def _state(status: os.stat_result) -> _State:
    return _State(status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def _hash_whole(path: Path) -> str:
    hashed = xxhash.xxh3_128()
    with path.open("rb", buffering=0) as file:
        while block := file.read(_READ_BYTES):
            hashed.update(block)
    return hashed.hexdigest()


def _hash_samples(path: Path) -> str:
    """The size, and evenly spread samples from the first byte to the last."""
    size = path.stat().st_size
    hashed = xxhash.xxh3_128(f"samples of {size} bytes".encode())
    with path.open("rb") as file:
        for sample in range(_SAMPLES):
            file.seek((size - _SAMPLE_BYTES) * sample // (_SAMPLES - 1))
            hashed.update(file.read(_SAMPLE_BYTES))
    return hashed.hexdigest()


def _remembered(method: Callable[[Path], str], path: Path | str, status: os.stat_result, root: Path | None) -> str:
    return _looked_up(method, os.fspath(path), (status.st_dev, status.st_ino), _state(status), root)


@cache
def _looked_up(
    method: Callable[[Path], str], path: str, inode: tuple[int, int], state: _State, root: Path | None
) -> str:
    """`inode` is only for this process's memory, in which it tells that a link now leads elsewhere."""
    folder, name = os.path.split(os.path.realpath(path))
    log, known = _log(folder, root)
    if (key := digest(method.__name__, name, *state)) not in known:
        _wait_for_next_date(state)
        known[key] = method(Path(path))
        with suppress(OSError):  # a cache that is read-only goes without
            log.parent.mkdir(parents=True, exist_ok=True)
            with log.open("a") as file:
                file.write(f"{key} {known[key]}\n")
    return known[key]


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
