"""What a run writes and says while it trains."""

import signal
import time
from collections.abc import Mapping
from typing import Any

from lightning.pytorch import Callback, LightningModule, Trainer
from lightning.pytorch.utilities.exceptions import SIGTERMException

from lightning_gsir.console import note
from lightning_gsir.runs.folder import Run

_SECONDS_BETWEEN_LINES = 10


class RunLog(Callback):
    """Writes `config.yaml`, and a row of `metrics.csv` for each epoch.

    It writes nothing until all checks have passed, so that a mended command can use the same folder.
    """

    def __init__(self, run: Run, config: Mapping[str, Any]) -> None:
        self.run, self.config = run, config
        self._validated = False
        self._started = self._reported = time.monotonic()

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        if trainer.is_global_zero:
            self.run.begin(self.config)
            note(f"Run folder: {self.run.path}")
        for logger in trainer.loggers:
            logger.log_hyperparams(dict(self.config))

    def on_train_epoch_start(self, trainer: Trainer, module: LightningModule) -> None:
        self._started, self._validated = time.monotonic(), False

    def on_validation_end(self, trainer: Trainer, module: LightningModule) -> None:
        self._validated = True

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        logged, epoch, now = trainer.callback_metrics.items(), trainer.current_epoch, time.monotonic()
        row = {name: float(value) for name, value in logged if self._validated or not name.startswith("val/")}
        if trainer.is_global_zero:
            earlier = [past for past in self.run.curves() if past["epoch"] < epoch]
            self.run.write_curves([*earlier, {"epoch": epoch, "seconds": now - self._started} | row])
        if not trainer.progress_bar_callback and now > self._reported + _SECONDS_BETWEEN_LINES:
            self._reported = now
            note(f"Epoch {epoch}: " + ", ".join(f"{name} {value:.4g}" for name, value in row.items()))

    def on_exception(self, trainer: Trainer, module: LightningModule, exception: BaseException) -> None:
        if isinstance(exception, SIGTERMException):  # Lightning would exit with 0, as from a finished run
            exception.code = 128 + signal.SIGTERM
        if isinstance(exception, SIGTERMException | KeyboardInterrupt):
            note("Stopped. A run goes on from its last finished epoch with --resume true and its --run_dir.")
