"""The one import that costs a command seconds."""

import gc
import sys
from importlib import import_module

from lightning_gsir.garbage import without_collecting
from lightning_gsir.registry import plugin_files


def import_lightning() -> None:
    """Hide its objects from the garbage collector, which would walk them again and again, and once more at exit.

    What is hidden is not finalised at exit, so this must come before any plugin: it may leave files open.
    """
    if "lightning" in sys.modules or plugin_files:
        return
    with without_collecting():
        import_module("lightning.pytorch")
        gc.freeze()
