"""The `.npy` matrices that a recipe names, memory-mapped and checked."""

from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

import numpy as np

from lightning_gsir.console import progress
from lightning_gsir.errors import UserError
from lightning_gsir.files import mark_done
from lightning_gsir.identity import content_identity, digest, file_identity
from lightning_gsir.schema import Features

_CHECKED_AT_ONCE = 1 << 22  # numbers
_REMEMBER_FROM_BYTES = 1 << 20  # a smaller file is not worth a note of its own


@lru_cache(maxsize=128)  # each map holds a file descriptor
def _mapped(path: str, identity: str) -> np.ndarray:
    try:
        matrix = np.asarray(np.lib.format.open_memmap(path, mode="r"))
    except (ValueError, OSError, OverflowError, SyntaxError) as error:
        raise UserError(f"{path}: cut short, or not a .npy matrix ({error}). Write it with numpy.save.") from None
    if matrix.ndim != 2 or matrix.dtype.kind != "f" or not matrix.size:
        raise UserError(f"{path}: holds {matrix.dtype} of shape {matrix.shape}. Save floats of shape (rows, width).")
    return matrix


class StoredMatrix:
    """One recipe's features, which may lie in several files side by side."""

    def __init__(self, features: Features) -> None:
        self.files: list[tuple[str, str]] = []  # path and identity
        for path in (features.path, *features.more_columns):
            if not Path(path).is_file():
                raise UserError(f"{path}: no such feature file. Check the path, or make it with `lightning extract`.")
            self.files.append((path, file_identity(Path(path))))
        shapes = [_mapped(*file).shape for file in self.files]
        self.rows, self.width = shapes[0][0], sum(shape[1] for shape in shapes)
        for (path, _), (rows, _) in zip(self.files, shapes, strict=True):
            if rows != self.rows:
                raise UserError(f"{path} has {rows} rows, but {features.path} has {self.rows}. Extract both again.")

    def __getitem__(self, rows: range) -> np.ndarray:
        """A float32 copy of these rows; no others are read."""
        parts = [_mapped(*file)[rows.start : rows.stop] for file in self.files]
        return np.concatenate(parts, axis=1, dtype=np.float32)


def _check(path: str, matrix: np.ndarray) -> None:
    step = max(_CHECKED_AT_ONCE // matrix.shape[1], 1)
    for start in range(0, len(matrix), step):
        with np.errstate(over="ignore"):
            finite = np.isfinite(matrix[start : start + step].astype(np.float32, copy=False)).all(axis=1)
        if not finite.all():
            row = start + int(finite.argmin())
            raise UserError(f"{path}, row {row}: a feature is NaN or infinite. Extract this file again.")


def check_finite(matrices: Iterable[StoredMatrix], passed: Path) -> None:
    """Content that passes is noted in `passed`, a folder of the cache, and not checked again wherever it lies."""
    files = sorted(file for matrix in matrices for file in matrix.files)
    if not files or (unchanged := passed / digest(*files)).is_file():
        return
    contents = [content_identity(path, passed.parent) for path, _ in progress(files, "Reading features", delay=2)]
    if not (all_passed := passed / digest(*sorted(contents))).is_file():
        for (path, identity), content in zip(progress(files, "Checking features", delay=2), contents, strict=True):
            if not ((passed / content).is_file() or (passed / identity).is_file()):  # 0.3.0 noted the second
                _check(path, _mapped(path, identity))
            if Path(path).stat().st_size >= _REMEMBER_FROM_BYTES:
                mark_done(passed / content)
        mark_done(all_passed)
    mark_done(unchanged)
