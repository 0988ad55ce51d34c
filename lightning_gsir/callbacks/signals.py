"""The exit code of a run that is stopped from outside."""

import signal

from lightning.pytorch import Callback, LightningModule, Trainer
from lightning.pytorch.utilities.exceptions import SIGTERMException

from lightning_gsir.console import note


class ReportStops(Callback):
    """After SIGTERM Lightning exits with 0, which scripts take for a finished run. After Ctrl-C it says nothing."""

    def on_exception(self, trainer: Trainer, module: LightningModule, exception: BaseException) -> None:
        if isinstance(exception, SIGTERMException):
            exception.code = 128 + signal.SIGTERM
        if isinstance(exception, SIGTERMException | KeyboardInterrupt):
            note("Stopped. A run goes on from its last finished epoch with --resume true and its --run_dir.")
