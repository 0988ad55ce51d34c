"""Telling whether a file is still the one that was seen before, without reading it."""

import hashlib
from pathlib import Path


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


def file_identity(path: Path) -> str:
    """Changes with any write: the change time moves even when a copy keeps the size and the modification time."""
    status = path.stat()
    return digest(str(path.resolve()), status.st_size, status.st_mtime_ns, status.st_ctime_ns)
