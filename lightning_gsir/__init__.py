"""A PyTorch Lightning framework for research on procedures in video."""

from pathlib import Path
from typing import Any

__version__ = "0.3.0"


def load(run: str | Path, device: str | None = None) -> Any:
    """The model of a run folder or checkpoint, as an object with `describe`, `retrieve`, `parse` or `find_steps`."""
    from importlib import import_module  # by name, so that importing the package imports none of its parts

    return import_module("lightning_gsir.pipelines.load").load(run, device)
