"""`.npy` and `.npz` files. Neither is ever unpickled."""

import os
import struct
import zipfile
from functools import lru_cache
from pathlib import Path
from typing import IO

import numpy as np
from numpy.lib import format as npy

from lightning_gsir.datasets.matrices.header import UNNAMED, Header

_ZIP_ENTRY = struct.Struct("<26xHH")  # an entry starts with 30 bytes, which end with the lengths of two more fields


def npy_headers(file: str, version: str) -> dict[str, Header]:
    array = npy.open_memmap(file, mode="r")
    return {UNNAMED: Header(array.shape, array.dtype, array.offset, "F" if np.isfortran(array) else "C")}


def npz_headers(file: str, version: str) -> dict[str, Header]:
    headers = {}
    with zipfile.ZipFile(file) as archive, Path(file).open("rb") as raw:
        for entry in (entry for entry in archive.infolist() if entry.filename.endswith(".npy")):
            with archive.open(entry) as stream:
                header, header_bytes = _header(stream), stream.tell()
            if entry.compress_type == zipfile.ZIP_STORED:
                raw.seek(entry.header_offset)
                start = entry.header_offset + _ZIP_ENTRY.size + sum(_ZIP_ENTRY.unpack(raw.read(_ZIP_ENTRY.size)))
                header = header._replace(offset=start + header_bytes)
            headers[entry.filename.removesuffix(".npy")] = header
    return headers


def unpack_npz(file: str, version: str, name: str) -> np.ndarray:
    with _archive(file, version, os.getpid()).open(f"{name}.npy") as stream:
        return npy.read_array(stream, allow_pickle=False)


def _header(stream: IO[bytes]) -> Header:
    read = npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
    shape, by_columns, dtype = read(stream)
    return Header(shape, dtype, order="F" if by_columns else "C")


@lru_cache(maxsize=2)
def _archive(file: str, version: str, process: int) -> zipfile.ZipFile:
    """Kept open, since opening lists every entry. Forked workers must not share its place in the file."""
    return zipfile.ZipFile(file)
