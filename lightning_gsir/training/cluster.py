"""A trainer under SLURM or torchrun: its processes, and its signals."""

import os
import signal
import subprocess
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from multiprocessing import parent_process
from typing import Any

from lightning.pytorch import Trainer
from lightning.pytorch.plugins.environments import ClusterEnvironment, LightningEnvironment
from lightning.pytorch.trainer.connectors.checkpoint_connector import _CheckpointConnector
from lightning.pytorch.trainer.connectors.signal_connector import _SignalConnector
from lightning.pytorch.utilities.exceptions import SIGTERMException

from lightning_gsir.callbacks.srun import SrunTasks
from lightning_gsir.console import is_first_process, note
from lightning_gsir.errors import UserError
from lightning_gsir.launchers import launch, slurm_job


def cluster_trainer(options: Mapping[str, Any]) -> Trainer:
    """`Trainer(**options)`, which uses all its devices however it was launched, and is safe to stop and requeue."""
    plugins = options.get("plugins") or []
    plugins = plugins if isinstance(plugins, list) else [plugins]
    given = [*plugins, getattr(options.get("strategy"), "cluster_environment", None)]
    users_own = any(isinstance(plugin, ClusterEnvironment) for plugin in given)
    if not users_own and "SLURM_NTASKS" in os.environ and "TORCHELASTIC_RUN_ID" not in os.environ:
        # A lone task starts a process for each device itself. As a task of SLURM's it would use only the first.
        plugins = [*plugins, SrunTasks() if launch() else LightningEnvironment()]
    trainer = Trainer(**{**options, "plugins": plugins})
    if not users_own:
        _require_a_process_for_each_device(trainer)
    trainer._checkpoint_connector, trainer._signal_connector = _NamedCheckpointsOnly(trainer), _Signals(trainer)
    return trainer


def _require_a_process_for_each_device(trainer: Trainer) -> None:
    devices, nodes = trainer.num_devices, trainer.num_nodes
    if not (started := launch()):
        if nodes > 1 and slurm_job() and "NODE_RANK" not in os.environ:
            raise UserError(
                f"The trainer has {nodes} nodes, but this process is alone. "
                f"Start it with `srun --nodes {nodes} --ntasks-per-node {devices}`."
            )
    elif started.processes != devices * nodes or started.local_rank >= devices:
        each = -(-started.processes // started.nodes)
        raise UserError(
            f"{started.launcher} started {started.processes} processes on {started.nodes} node(s), but the trainer has "
            f"{devices} device(s) on each of {nodes}. Pass --trainer.devices {each} --trainer.num_nodes "
            f"{started.nodes}, or start one process for each device, as many on every node."
        )


class _NamedCheckpointsOnly(_CheckpointConnector):
    """Under SLURM, Lightning would load any requeued job's `hpc_ckpt` from the current folder, even to test it."""

    _hpc_resume_path = None


class _Signals(_SignalConnector):
    def _sigterm_notifier_fn(self, signum: Any, frame: Any) -> None:
        """Several processes stop at once. Lightning's broadcast would meet whatever else the others are sending."""
        if self.trainer.world_size == 1:
            super()._sigterm_notifier_fn(signum, frame)
        elif not self.received_sigterm:
            self.received_sigterm = True
            if self.trainer.strategy.launcher:
                self.trainer.strategy.launcher.kill(signum)
            raise SIGTERMException


@contextmanager
def requeuing(trainer: Trainer | None = None) -> Iterator[None]:
    """Within the block, SIGUSR1 puts a SLURM job back in the queue. It saves nothing: the last epoch is saved already.

    Lightning's handler gives way to this one. It leaves an `hpc_ckpt` in the current folder, and is not there yet while
    features are extracted.
    """
    environment = trainer and trainer._accelerator_connector.cluster_environment
    wanted = slurm_job() and getattr(environment, "auto_requeue", True)
    number = wanted and (getattr(environment, "requeue_signal", None) or signal.SIGUSR1)
    if not number or threading.current_thread() != threading.main_thread() or callable(signal.getsignal(number)):
        yield
        return

    def on_signal(*_: Any) -> None:
        if is_first_process() and not parent_process():  # the workers of a loader, or of `reproduce`, are signalled too
            _requeue()

    usual = signal.signal(number, on_signal)
    try:
        yield
    finally:
        signal.signal(number, usual)


def _requeue() -> None:
    array = os.environ.get("SLURM_ARRAY_JOB_ID")  # by its plain id, an array's last task would requeue them all
    job = f"{array}_{os.environ['SLURM_ARRAY_TASK_ID']}" if array else os.environ["SLURM_JOB_ID"]
    note(f"Requeuing job {job}.")
    try:
        subprocess.run(["scontrol", "requeue", job], check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        note(f"The job could not be requeued, so it runs on: {error}")
