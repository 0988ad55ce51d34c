"""The device and the number type that are fastest here."""

import torch


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def fast_type(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware multiplies it, which is about three times as fast."""
    on_gpu = device.type == "cuda"
    native = (
        torch.cuda.is_bf16_supported(including_emulation=False) if on_gpu else torch.cpu._is_avx512_bf16_supported()
    )
    return torch.bfloat16 if native else torch.float32


def precision_on(device: torch.device, wanted: str) -> str:
    """A trainer's precision. bfloat16 gives way to float32 where the hardware would have to emulate it."""
    return "32-true" if wanted == "bf16-mixed" and fast_type(device) != torch.bfloat16 else wanted
