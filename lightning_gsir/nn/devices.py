"""The device and the number type that are fastest here."""

import torch


def best_device() -> torch.device:
    """Never a Mac's GPU, on which these models have not been run."""
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def fast_type(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware multiplies it, which is about three times as fast."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


def precision_on(device: torch.device, trained_in: str | None, gains_from_bf16: bool) -> str:
    """The precision that a model was trained in, or else its fastest, but never a bfloat16 that is emulated."""
    wanted = trained_in or ("bf16-mixed" if gains_from_bf16 else "32-true")
    return "32-true" if wanted == "bf16-mixed" and fast_type(device) != torch.bfloat16 else wanted
