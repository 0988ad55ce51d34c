"""The matrices that a recipe names, read by rows and checked."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from lightning_gsir.console import progress
from lightning_gsir.datasets.matrices.matrix import Matrix, identity_of
from lightning_gsir.errors import UserError
from lightning_gsir.files import mark_done
from lightning_gsir.identity import digest
from lightning_gsir.schema import Features

_CHECKED_AT_ONCE = 1 << 22  # numbers
_REMEMBER_FROM_BYTES = 1 << 20  # a smaller matrix is not worth a note of its own
_TURNED_AT_ONCE = 64  # columns, which then stay in the processor's cache


class StoredMatrix:
    """One recipe's features, which may lie in several matrices side by side."""

    def __init__(self, features: Features) -> None:
        self.parts = [(path, Matrix.at(path)) for path in (features.path, *features.more_columns)]
        self.transposed = features.transposed
        shapes = [matrix.header.shape[:: -1 if self.transposed else 1] for _, matrix in self.parts]
        self.rows, self.width = shapes[0][0], sum(shape[1] for shape in shapes)
        for (path, _), (rows, _) in zip(self.parts, shapes, strict=True):
            if rows != self.rows:
                raise UserError(f"{path} has {rows} rows, but {features.path} has {self.rows}. Extract both again.")

    def __getitem__(self, rows: range) -> np.ndarray:
        """A float32 copy of these rows; no others are read, unless the file is compressed."""
        arrays, wanted = [matrix.array() for _, matrix in self.parts], slice(rows.start, rows.stop)
        if self.transposed:
            step = _TURNED_AT_ONCE
            parts = [array[first : first + step, wanted].T for array in arrays for first in range(0, len(array), step)]
        else:
            parts = [array[wanted] for array in arrays]
        return np.concatenate(parts, axis=1, out=np.empty((len(parts[0]), self.width), np.float32))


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
    parts = dict(part for matrix in matrices for part in matrix.parts)
    files = sorted((path, matrix.version) for path, matrix in parts.items())
    if not files or (unchanged := passed / digest(*files)).is_file():
        return
    contents = [identity_of(path, True, passed.parent) for path, _ in progress(files, "Reading features", delay=2)]
    if not (all_passed := passed / digest(*sorted(contents))).is_file():
        for (path, version), content in zip(progress(files, "Checking features", delay=2), contents, strict=True):
            if not ((passed / content).is_file() or (passed / version).is_file()):  # 0.3.0 noted the second
                _check(path, parts[path].array())
            if parts[path].size >= _REMEMBER_FROM_BYTES:
                mark_done(passed / content)
        mark_done(all_passed)
    mark_done(unchanged)
