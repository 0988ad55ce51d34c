"""A matrix by its path. One of several in a file has a path that leads into it, as in `features.h5/salad`."""

import io
import math
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from lightning_gsir import limits
from lightning_gsir.datasets.matrices.hdf5_files import hdf5_headers, unpack_hdf5
from lightning_gsir.datasets.matrices.header import UNNAMED, Header
from lightning_gsir.datasets.matrices.numpy_files import npy_headers, npz_headers, unpack_npz
from lightning_gsir.datasets.matrices.torch_files import torch_headers, unpack_torch
from lightning_gsir.errors import UserError, some
from lightning_gsir.identity import Part, content_identity, file_identity, sampled_identity


class _Format(NamedTuple):
    """Its functions take a file and its `file_identity`, under which they may keep what they have read."""

    name: str
    writer: str
    headers: Callable[[str, str], dict[str, Header]]
    unpack: Callable[[str, str, str], np.ndarray] | None = None


_NPY = _Format("a .npy matrix", "numpy.save", npy_headers)
_HDF5 = _Format("an HDF5 file", "h5py", hdf5_headers, unpack_hdf5)
_TORCH = _Format("a file of tensors", "torch.save", torch_headers, unpack_torch)
_CONTAINERS = {
    ".npz": _Format("a .npz file", "numpy.savez", npz_headers, unpack_npz),
    **dict.fromkeys((".h5", ".hdf5", ".hdf", ".h5py"), _HDF5),
    **dict.fromkeys((".pt", ".pth", ".pth.tar"), _TORCH),
}
MATRIX_SUFFIXES = (".npy", *_CONTAINERS)
_CONTAINER_IN_PATH = re.compile(rf"(?:{'|'.join(map(re.escape, _CONTAINERS))})(?=[/\\])", re.IGNORECASE)


@dataclass(frozen=True)
class Matrix:
    """Where a matrix lies. It holds no open file, so it can be pickled."""

    file: str
    version: str  # the `file_identity`
    name: str
    header: Header

    @classmethod
    def at(cls, path: str) -> Self:
        file, name = file_and_name(path)
        if not Path(file).is_file():
            raise UserError(f"{path}: no such feature file. Check the path, or make it with `lightning extract`.")
        headers = _headers(file, version := file_identity(Path(file)))
        if name == UNNAMED:
            name, *others = matrix_names(file)
            if others:
                raise UserError(f"{file}: holds the matrices {some([name, *others])}. Keep one, or give {file}/NAME.")
        if name not in headers:
            raise UserError(f"{file}: holds no matrix '{name}'. Check the name.")
        if not headers[name].is_matrix:
            raise _no_matrix(path, headers[name])
        return cls(file, version, name, headers[name])

    def array(self) -> np.ndarray:
        """Mapped where the file allows it, so that only the rows in use are read."""
        return _unpacked(self) if self.header.offset is None else _mapped(self)

    @property
    def size(self) -> int:
        """In bytes."""
        return math.prod(self.header.shape) * self.header.dtype.itemsize

    def as_part(self) -> Part:
        """As the bytes of its `.npy` file, by which it is known in whichever file it lies."""
        shape, dtype, _, order = self.header
        fields = {"descr": dtype.str, "fortran_order": order == "F", "shape": shape}
        np.lib.format.write_array_header_1_0(buffer := io.BytesIO(), fields)
        head, numbers = buffer.getvalue(), cache(lambda: self.array().ravel(order).view(np.uint8))

        def read(start: int, stop: int) -> bytes:
            return head[start:stop] + numbers()[max(start - len(head), 0) : stop - len(head)].tobytes()

        return Part(self.name, len(head) + self.size, read)


def file_and_name(path: str) -> tuple[str, str]:
    for suffix in _CONTAINER_IN_PATH.finditer(path):
        if Path(file := path[: suffix.end()]).is_file():
            return file, path[suffix.end() + 1 :].replace(os.sep, "/")
    return path, UNNAMED


def matrix_names(file: str) -> list[str]:
    """At least one. Arrays of other kinds, such as labels, are passed over."""
    headers = _headers(file, file_identity(Path(file)))
    if not headers:
        raise UserError(f"{file}: holds no arrays. Save a matrix under each video's id.")
    if not (names := [name for name, header in headers.items() if header.is_matrix]):
        raise _no_matrix(file, next(iter(headers.values())))
    return names


def is_present(path: str) -> bool:
    """Whether there is such a file, or such an array within a file."""
    file, name = file_and_name(path)
    return os.path.isfile(file) and (not name or name in _headers(file, file_identity(Path(file))))  # noqa: PTH113


def identity_of(path: str, whole: bool, cache: Path | None = None) -> str:
    """The `content_identity`, or else the `sampled_identity`, of any file or of a matrix within one."""
    file, name = file_and_name(path)
    part = Matrix.at(path).as_part() if name else None
    return content_identity(file, cache, part) if whole else sampled_identity(file, part)


def _no_matrix(path: str, header: Header) -> UserError:
    return UserError(f"{path}: holds {header.dtype} of shape {header.shape}. Save floats of shape (rows, width).")


@contextmanager
def _reading(file: str) -> Iterator[_Format]:
    format = next((format for suffix, format in _CONTAINERS.items() if file.lower().endswith(suffix)), _NPY)
    try:
        yield format
    except Exception as error:  # numpy, zipfile and h5py raise many types
        raise UserError(f"{file}: cut short, or not {format.name} ({error}). Write it with {format.writer}.") from None


@cache
def _headers(file: str, version: str) -> dict[str, Header]:
    with _reading(file) as format:
        return format.headers(file, version)


@lru_cache(maxsize=128)  # each map holds a file descriptor
def _mapped(matrix: Matrix) -> np.ndarray:
    shape, dtype, offset, order = matrix.header
    with _reading(matrix.file):
        return np.asarray(np.memmap(matrix.file, dtype, "r", offset or 0, shape, order))


@lru_cache(maxsize=4)  # a batch reads one recipe after another
def _unpacked(matrix: Matrix) -> np.ndarray:
    if matrix.size > limits.UNPACKED_MATRIX_BYTES:
        raise UserError(
            f"{Path(matrix.file, matrix.name)}: unpacks to more than the limit of "
            f"{limits.UNPACKED_MATRIX_BYTES:,} bytes. Save it with numpy.save."
        )
    with _reading(matrix.file) as format:
        assert format.unpack
        return format.unpack(matrix.file, matrix.version, matrix.name)
