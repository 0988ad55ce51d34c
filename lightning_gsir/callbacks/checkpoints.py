"""A run's checkpoints: Lightning's own, under fixed names, and written whole or not at all."""

from pathlib import Path
from typing import Any

import torch
from lightning.pytorch import LightningModule, Trainer
from lightning.pytorch.callbacks import ModelCheckpoint
from lightning.pytorch.plugins import TorchCheckpointIO

from lightning_gsir.files import atomic


class AtomicCheckpointIO(TorchCheckpointIO):
    """Lightning's own save is not atomic across file systems."""

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        with atomic(Path(path)) as partial, partial.open("wb") as file:
            try:
                torch.save(checkpoint, file)
            except RuntimeError as error:  # torch's zip writer hides a full disk, or Ctrl-C, behind its own error
                raise error.__context__ or error from None


class LastCheckpoint(ModelCheckpoint):
    """The whole state after each epoch."""

    def __init__(self, path: Path) -> None:
        super().__init__(path.parent, path.stem, save_on_train_epoch_end=True, enable_version_counter=False)

    def state_dict(self) -> dict[str, Any]:
        return {}


class BestCheckpoint(ModelCheckpoint):
    """The weights with the best validation score. Where there is none, or it is undefined, the last weights."""

    state_key = "BestCheckpoint"

    def __init__(self, path: Path, monitor: str) -> None:
        options: dict[str, Any] = {"save_on_train_epoch_end": False, "enable_version_counter": False}
        super().__init__(path.parent, path.stem, monitor, mode="max", save_weights_only=True, **options)

    def on_validation_end(self, trainer: Trainer, module: LightningModule) -> None:
        if self.monitor in trainer.callback_metrics:
            super().on_validation_end(trainer, module)

    def check_monitor_top_k(self, trainer: Trainer, current: Any = None) -> bool:
        """Of equal scores, as a small validation split soon gives, the later weights have learnt more."""
        return super().check_monitor_top_k(trainer, current) or bool(current == self.kth_value)

    def on_train_end(self, trainer: Trainer, module: LightningModule) -> None:
        if self.best_model_score is None:
            trainer.save_checkpoint(self.format_checkpoint_name({}), weights_only=True)

    def state_dict(self) -> dict[str, Any]:
        """Without paths: Lightning would forget the best score of a run whose folder has moved."""
        return {"score": self.best_model_score}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        if state["score"] is not None:
            self.best_model_path = self.kth_best_model_path = self.format_checkpoint_name({})
            self.best_model_score = self.kth_value = self.best_k_models[self.best_model_path] = state["score"]
