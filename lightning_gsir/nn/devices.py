"""The device, the number type and the settings of the process that are fastest here."""

import ctypes
import platform

import torch

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from malloc.h


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def fast_type(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware multiplies it, which is about three times as fast."""
    on_gpu = device.type == "cuda"
    native = (
        torch.cuda.is_bf16_supported(including_emulation=False) if on_gpu else torch.cpu._is_avx512_bf16_supported()
    )
    return torch.bfloat16 if native else torch.float32


def tune_for_changing_shapes() -> None:
    """On an H100 torch prefers cuDNN's attention, which builds a plan for each new shape, in up to a second."""
    torch.backends.cuda.enable_cudnn_sdp(False)
    keep_freed_memory()


def keep_freed_memory() -> None:
    """glibc hands a freed tensor's pages back at once, and fetching them anew takes up to half of the time."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        for megabytes in 32, 256:  # older versions refuse more than the first
            mallopt(_M_MMAP_THRESHOLD, megabytes << 20)
        mallopt(_M_TRIM_THRESHOLD, 1 << 30)
