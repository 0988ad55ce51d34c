"""What happens around each epoch: seeding, the curves, choosing the weights, and the checkpoint to resume from."""

import math
import random
import time
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from typing import Any

import numpy as np
import torch
from lightning.pytorch import Trainer
from lightning.pytorch.callbacks import Checkpoint

from lightning_gsir.console import note
from lightning_gsir.errors import UserError
from lightning_gsir.runs.folder import Run

_SECONDS_BETWEEN_LINES = 10


def _diverged(trainer: Trainer) -> UserError:
    return UserError(
        f"The loss became NaN or infinite in epoch {trainer.current_epoch}. "
        "Lower --model.learning_rate, or try --trainer.precision 32-true."
    )


class Epochs(Checkpoint):
    """Keeps the weights of the best validation score, or without validation recipes the last. It sees no test score.

    It asks `claim` for the run folder once the data has passed its checks, so that a mended command can use it.
    """

    run: Run

    def __init__(self, claim: Callable[[], Run], resumable: bool = True) -> None:
        self.claim, self.resumable = claim, resumable
        self.curves: list[dict[str, float]] = []
        self.best: float | None = None
        self.stale = 0  # validations since the best
        self._validated = False
        self._started = self._reported = time.monotonic()

    def on_fit_start(self, trainer: Trainer, module: Any) -> None:
        self.run = self.claim()

    def on_train_start(self, trainer: Trainer, module: Any) -> None:
        self._stop_if_stale(trainer, module)

    def on_train_epoch_start(self, trainer: Trainer, module: Any) -> None:
        # Randomness that depends on the epoch alone lets a resumed run repeat an unbroken one exactly.
        seed = random.Random(f"{trainer.datamodule.seed} {trainer.current_epoch} {trainer.global_rank}").getrandbits(32)  # type: ignore[attr-defined]
        for seed_with in (random.seed, np.random.seed, torch.manual_seed):
            seed_with(seed)
        self._started, self._validated = time.monotonic(), False

    def on_train_batch_end(self, trainer: Trainer, *_: Any) -> None:
        """Validate the last weights. Lightning keeps to its schedule, so they might never be chosen."""
        last_batch = trainer.is_last_batch and trainer.current_epoch + 1 == trainer.max_epochs
        stopping = trainer.should_stop and trainer.fit_loop._can_stop_early
        if last_batch or stopping or trainer.global_step == trainer.max_steps:
            trainer.check_val_every_n_epoch = trainer.val_check_batch = 1

    def on_validation_end(self, trainer: Trainer, module: Any) -> None:
        score = trainer.callback_metrics.get(f"val/{module.scorer.main}")
        if trainer.state.fn != "fit" or trainer.sanity_checking or score is None:
            return
        self._validated = True
        self.stale = self.stale + 1 if self.best is not None and score <= self.best else 0
        if self.best is None or score >= self.best:  # of equals, the later has learnt more
            self.best = float(score)
            self._save_best(trainer, module)

    def on_train_epoch_end(self, trainer: Trainer, module: Any) -> None:
        logged = trainer.callback_metrics.items()
        row = {name: float(value) for name, value in logged if self._validated or not name.startswith("val/")}
        if not math.isfinite(row.get("train/loss", 0)):
            raise _diverged(trainer)
        self.curves.append({"epoch": trainer.current_epoch, "seconds": time.monotonic() - self._started} | row)
        self._stop_if_stale(trainer, module)
        if trainer.is_global_zero:
            self.run.write_curves(self.curves)
        if self.resumable:
            trainer.save_checkpoint(self.run.last, weights_only=False)
        self._report(trainer, row)

    def on_train_end(self, trainer: Trainer, module: Any) -> None:
        if self.best is None:
            self._save_best(trainer, module)

    def _save_best(self, trainer: Trainer, module: Any) -> None:
        if not all(weights.sum().isfinite() for weights in module.parameters() if weights.requires_grad):
            raise _diverged(trainer)
        with module.average.applied() if module.average else nullcontext():
            trainer.save_checkpoint(self.run.best, weights_only=True)

    def _stop_if_stale(self, trainer: Trainer, module: Any) -> None:
        if module.patience is not None and self.stale >= max(1, module.patience):
            trainer.should_stop = True

    def _report(self, trainer: Trainer, row: Mapping[str, float]) -> None:
        if not trainer.progress_bar_callback and time.monotonic() > self._reported + _SECONDS_BETWEEN_LINES:
            self._reported = time.monotonic()
            note(f"Epoch {trainer.current_epoch}: " + ", ".join(f"{name} {value:.4g}" for name, value in row.items()))

    def state_dict(self) -> dict[str, Any]:
        return {"curves": self.curves, "best": self.best, "stale": self.stale}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.curves, self.best, self.stale = state["curves"], state["best"], state["stale"]
