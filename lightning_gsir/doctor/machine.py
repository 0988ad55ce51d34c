"""The facts about this machine that matter to a run, or to a report of a fault."""

import os
import platform
import shutil
from importlib.metadata import PackageNotFoundError, version

import torch

from lightning_gsir.files import cache_folder
from lightning_gsir.nn.devices import best_device, fast_type
from lightning_gsir.version import __version__

_PACKAGES = "torch", "triton", "lightning", "transformers", "timm", "av", "numpy"


def cores() -> int:
    """Those that this process may use, which in a cluster's job are fewer than the machine's."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def precisions(device: torch.device) -> list[str]:
    """Those that the device computes in without emulation."""
    native = {"32-true": True, "bf16-mixed": fast_type(device) == torch.bfloat16, "16-mixed": device.type == "cuda"}
    return [name for name, has in native.items() if has]


def facts() -> dict[str, str]:
    """It names no user, host or folder, so that it can be sent to anyone."""
    device = best_device()
    return {
        "lightning-gsir": __version__,
        "system": f"{platform.platform(terse=True)}, {platform.machine()}, Python {platform.python_version()}",
        "packages": ", ".join(f"{name} {number}" for name in _PACKAGES if (number := _installed(name))),
        "processor": f"{cores()} cores, {torch.backends.cpu.get_cpu_capability()}",
        "GPUs": _gpus(),
        "default device": f"{device.type}, in {', '.join(precisions(device))}",
        "cache": _free_space(),
        "METEOR": _meteor(),
    }


def _installed(package: str) -> str | None:
    try:
        return version(package)
    except PackageNotFoundError:
        return None


def _gpus() -> str:
    if torch.backends.mps.is_available():
        return "Apple's, through MPS"
    if not torch.cuda.is_available():
        unused = " NVIDIA's driver is installed, so check that torch is built for it." * bool(
            shutil.which("nvidia-smi")
        )
        return f"none that torch can use.{unused}"
    cards = map(torch.cuda.get_device_properties, range(torch.cuda.device_count()))
    names = ", ".join(f"{card.name} ({card.total_memory / 2**30:.0f} GB)" for card in cards)
    return f"{names}; CUDA {torch.version.cuda}, cuDNN {torch.backends.cudnn.version()}"


def _free_space() -> str:
    nearest = next(folder for folder in (cache_folder(), *cache_folder().parents) if folder.exists())
    if not os.access(nearest, os.W_OK):
        return "cannot be written to. Set XDG_CACHE_HOME to a folder that can."
    return f"{shutil.disk_usage(nearest).free / 1e9:,.0f} GB free"


def _meteor() -> str:
    from lightning_gsir.metrics.meteor.lexicon import missing_files

    missing = missing_files()
    return f"lacks {', '.join(missing)}. Install pycocoevalcap again." if missing else "has its word lists"
