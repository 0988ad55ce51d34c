"""Settings of the whole process. The command line owns its process; the library leaves its user's alone."""

import ctypes
import gc
import logging
import os
import platform
import sys
import warnings

from lightning_gsir.plugins import named_plugins

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from malloc.h


def tune_process() -> None:
    gc.set_threshold(500_000)  # a corpus is millions of objects that stay, among which it would find nothing
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")  # or it lists the weights of the parts that are left out
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    if platform.libc_ver()[0] == "glibc":
        # glibc hands a freed tensor's pages back at once, and fetching them anew takes up to half of the time.
        mallopt = ctypes.CDLL(None).mallopt
        for megabytes in 32, 256:  # older versions refuse more than the first
            mallopt(_M_MMAP_THRESHOLD, megabytes << 20)
        mallopt(_M_TRIM_THRESHOLD, 1 << 30)


def import_lightning() -> None:
    """Without its tips, and its warnings about what is done here on purpose. The import takes seconds."""
    tune_process()
    first = "lightning" not in sys.modules
    from lightning.pytorch.utilities import disable_possible_user_warnings

    if first and not named_plugins:  # what is frozen is not finalised at exit, and a plugin may leave files open
        gc.freeze()  # or the garbage collector would walk its objects again and again
    for name, level in {"pytorch": "WARNING", "fabric": "WARNING", "pytorch.profilers": "INFO"}.items():
        logging.getLogger(f"lightning.{name}").setLevel(level)
    disable_possible_user_warnings()
    warnings.filterwarnings("ignore", r".*(treespec|all_gather is|Total length of .* is zero|exists and is not empty)")
