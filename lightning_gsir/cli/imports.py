"""The one import that costs a command seconds."""

import gc
import sys
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from lightning_gsir.garbage import without_collecting
from lightning_gsir.registry import plugin_files

if TYPE_CHECKING:
    from lightning_gsir.training.trained import Trained


def import_lightning() -> None:
    """Hide its objects from the garbage collector, which would walk them again and again, and once more at exit.

    What is hidden is not finalised at exit, so this must come before any plugin: it may leave files open.
    """
    if "lightning" in sys.modules or plugin_files:
        return
    with without_collecting():
        import_module("lightning.pytorch")
        gc.freeze()


def load_run(run: Path) -> "Trained":
    import_lightning()
    from lightning_gsir.training.trained import Trained

    return Trained.load(run)
