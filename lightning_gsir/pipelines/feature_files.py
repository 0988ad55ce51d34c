"""Writing the feature files of a corpus folder without harm to any file of the user's."""

import io
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lightning_gsir.errors import UserError
from lightning_gsir.files import atomic, read_text
from lightning_gsir.identity import bytes_identity, content_identity, digest

_WRITTEN_FILE = ".extracted"  # a line for each file that was written into this folder: of what, and with what content


class FeatureFile(NamedTuple):
    path: Path
    source: object  # what it is made of, and how
    rows: Callable[[], np.ndarray]

    def content(self) -> bytes:
        np.save(buffer := io.BytesIO(), self.rows())
        return buffer.getvalue()


def write_feature_files(files: Sequence[FeatureFile], out: Path) -> None:
    """Replaces only what was written here from the same source and is unchanged since. Else it writes nothing."""
    log = out / _WRITTEN_FILE
    written = set(read_text(log).split()) if log.is_file() else set()
    found = {file.path: content_identity(file.path) for file in files if file.path.is_file()}
    for file in (file for file in files if os.path.lexists(file.path)):
        content = found.get(file.path)
        if digest(file.source, content) not in written and content != bytes_identity(file.content()):
            raise UserError(f"{file.path}: would be overwritten. Choose another --out, or move that file away.")
    out.mkdir(parents=True, exist_ok=True)
    for file in files:
        identity = bytes_identity(new := file.content())
        if (line := digest(file.source, identity)) not in written:
            with log.open("a") as lines:  # first, so that a stop leaves no file that is not listed
                print(line, file=lines)
        if identity != found.get(file.path):
            with atomic(file.path) as partial:
                partial.write_bytes(new)
