"""Telling the user where a model runs."""

from typing import Any

import torch
from lightning.pytorch import Callback, Trainer
from lightning.pytorch.accelerators import MPSAccelerator

from lightning_gsir.console import note


class DeviceNote(Callback):
    """Names the devices and the precision once, when all checks have passed, and any GPU that stays idle."""

    said = False

    def on_train_start(self, trainer: Trainer, module: Any) -> None:
        if not self.said:
            self.said = True
            note(f"Device: {_devices(trainer)}. Precision: {trainer.precision}.{_idle(trainer)}")

    on_validation_start = on_test_start = on_predict_start = on_train_start  # type: ignore[assignment]


def _devices(trainer: Trainer) -> str:
    first, nodes = trainer.strategy.root_device, trainer.num_nodes
    if first.type == "cuda":
        names = f"{', '.join(f'cuda:{gpu}' for gpu in trainer.device_ids)} ({torch.cuda.get_device_name(first)})"
    else:
        names = first.type + f", {trainer.num_devices} processes" * (trainer.num_devices > 1)
    return names + f" on each of {nodes} nodes" * (nodes > 1)


def _idle(trainer: Trainer) -> str:
    kind = trainer.strategy.root_device.type
    if kind == "cuda" and (gpus := torch.cuda.device_count()) > trainer.num_devices:
        return f" It uses {trainer.num_devices} of {gpus} GPUs; --trainer.devices {gpus} takes all."
    return " For this Mac's GPU, pass --trainer.accelerator mps." * (kind == "cpu" and MPSAccelerator.is_available())
