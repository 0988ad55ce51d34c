"""The names of the public data sets."""

from pathlib import Path

from lightning_gsir.registry import Registry

DATA_SETS = Registry("data set", "datasets.public")


def is_data_set_name(path: str | Path) -> bool:
    """A file or folder of that name wins."""
    return not Path(path).exists() and str(path) in list(DATA_SETS)


def data_set_folder(name: str) -> Path:
    """Where the data set lies, once it has been fetched and built."""
    return DATA_SETS[name]().folder()
