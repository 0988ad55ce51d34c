"""HDF5 files. None stays open, so workers may fork, and the user may write the file again."""

from typing import Any

import numpy as np

from lightning_gsir.datasets.matrices.header import Header


def hdf5_headers(file: str, version: str) -> dict[str, Header]:
    """Of the arrays at any depth. Links to other files are not followed, since an edit of those would go unseen."""
    import h5py

    headers = {}

    def add(name: str, item: Any) -> None:
        if isinstance(item, h5py.Dataset) and item.shape is not None and not (item.is_virtual or item.external):
            is_plain = item.id.get_storage_size() and item.id.get_type() == h5py.h5t.py_create(item.dtype)
            headers[name] = Header(item.shape, item.dtype, item.id.get_offset() if is_plain else None)

    with h5py.File(file, "r") as root:
        root.visititems(add)
    return headers


def unpack_hdf5(file: str, version: str, name: str) -> np.ndarray:
    import h5py

    with h5py.File(file, "r") as root:
        return root[name][()]
