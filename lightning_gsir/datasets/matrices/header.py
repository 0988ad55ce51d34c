"""What a file says of an array without reading it."""

from typing import Literal, NamedTuple

import numpy as np

UNNAMED = ""  # the name of an array that has a file to itself


class Header(NamedTuple):
    shape: tuple[int, ...]
    dtype: np.dtype
    offset: int | None = None  # where its numbers start in the file; None if they must be unpacked
    order: Literal["C", "F"] = "C"

    @property
    def is_matrix(self) -> bool:
        return len(self.shape) == 2 and self.dtype.kind == "f" and 0 not in self.shape
