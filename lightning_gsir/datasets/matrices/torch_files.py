"""Files of `torch.save`: a tensor, or a dictionary of tensors or arrays. Opening one runs no code."""

import zipfile
from functools import lru_cache
from typing import Any

import numpy as np

from lightning_gsir.datasets.matrices.header import UNNAMED, Header

_DEEPEST = 4  # dictionaries within each other


def torch_headers(file: str, version: str) -> dict[str, Header]:
    return {
        name: Header(tuple(array.shape), _as_numpy(array[:0] if array.ndim else array).dtype)
        for name, array in _arrays(file, version).items()
    }


def unpack_torch(file: str, version: str, name: str) -> np.ndarray:
    return _as_numpy(_arrays(file, version)[name])


def _as_numpy(array: Any) -> np.ndarray:
    import torch

    if isinstance(array, np.ndarray):
        return array
    return (array.float() if array.dtype == torch.bfloat16 else array).detach().numpy()  # numpy has no bfloat16


@lru_cache(maxsize=4)
def _arrays(file: str, version: str) -> dict[str, Any]:
    """Tensors are mapped, not read. numpy's arrays, and the files of torch before 1.6, cannot be."""
    import torch

    rebuild = np.empty(0).__reduce__()[0]
    numbers = {type(np.dtype(code)) for code in np.typecodes["AllInteger"] + np.typecodes["Float"]}
    allowed: list[Any] = [rebuild, (rebuild, "numpy.core.multiarray._reconstruct"), np.ndarray, np.dtype, *numbers]
    try:
        with torch.serialization.safe_globals(allowed):
            level = {UNNAMED: torch.load(file, "cpu", weights_only=True, mmap=zipfile.is_zipfile(file))}
    except Exception:  # torch raises many types, and its message advises loading unsafely
        raise ValueError("it is damaged, or holds objects other than tensors and arrays") from None
    arrays: dict[str, Any] = {}
    for _ in range(_DEEPEST + 1):
        arrays |= {name: value for name, value in level.items() if isinstance(value, torch.Tensor | np.ndarray)}
        inner = {id(value): (name, value) for name, value in level.items() if isinstance(value, dict)}  # each once
        level = {f"{name}/{key}".lstrip("/"): item for name, value in inner.values() for key, item in value.items()}
    return arrays
