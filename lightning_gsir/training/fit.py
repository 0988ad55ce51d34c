"""`fit`: train, choose a checkpoint, and test it, in a run folder."""

import json
import sys
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from lightning.pytorch import Callback, Trainer
from lightning.pytorch.accelerators import MPSAccelerator
from lightning.pytorch.callbacks import BatchSizeFinder, LearningRateFinder
from lightning.pytorch.plugins import TorchCheckpointIO
from lightning.pytorch.utilities.exceptions import MisconfigurationException

from lightning_gsir.callbacks.checkpoints import AtomicCheckpointIO, BestCheckpoint, LastCheckpoint
from lightning_gsir.callbacks.device_note import DeviceNote
from lightning_gsir.callbacks.run_log import RunLog
from lightning_gsir.datamodules.base import RecipeData
from lightning_gsir.datasets.open import PLACES
from lightning_gsir.errors import UserError
from lightning_gsir.files import write_json
from lightning_gsir.modules.base import RecipeModule
from lightning_gsir.modules.checkpoint import Checkpoint
from lightning_gsir.runs.folder import METRICS_FILE, Run
from lightning_gsir.training import tracking
from lightning_gsir.training.cluster import cluster_trainer, requeuing
from lightning_gsir.training.results import Results, score_stages

TRAINER_DEFAULTS = {
    "devices": 1,
    "max_epochs": 20,
    "logger": False,
    "num_sanity_val_steps": 0,
    "enable_model_summary": False,
}
_WITHOUT_EFFECT = {"cache", "num_workers", "resident", *PLACES}  # the data is known by content


def fit(
    model: RecipeModule[Any],
    data: RecipeData[Any],
    run_dir: str | Path | None = None,
    *,
    resume: bool = False,
    name: str | None = None,
    config: Mapping[str, Any] | None = None,
    **trainer_options: Any,
) -> Results:
    """Train as `Trainer(**trainer_options)` does. The model ends with the weights that validated best, and is tested.

    Args:
        run_dir: The run folder. By default `runs/<name>/<number>`.
        resume: Go on from the last finished epoch in `run_dir`, if there is one.
        name: By default the model's.
        config: Further sections to record in `config.yaml`.
    """
    if resume and run_dir is None:
        raise UserError("--resume true needs the run to go on with. Name it with --run_dir.")
    settings, options = settings_of(model, data, trainer_options, config), TRAINER_DEFAULTS | trainer_options
    with Run.claimed(run_dir, name or settings["model"]["class_path"], resume) as run, ExitStack() as stack:
        if resume and run.config_file.is_file():
            _require_same_experiment(run, settings, data)
        log, resumable = RunLog(run, settings), options.pop("enable_checkpointing", None) is not False
        saving = [BestCheckpoint(run.best, model.monitor), *[LastCheckpoint(run.last)] * resumable]
        trainer = make_trainer(options, log, *saving)
        stack.enter_context(requeuing(trainer))
        _require_a_whole_run(trainer, data)
        tracking.prepare(trainer, run)
        if model.learns:
            trainer.fit(model, datamodule=data, ckpt_path=run.last if run.last.is_file() else None, weights_only=True)
            # Only the first process needs to reach the run folder. Frozen pretrained weights are not in the file.
            chosen = Checkpoint.read(run.best).weights if trainer.is_global_zero else {}
            model.load_state_dict(trainer.strategy.broadcast(chosen), strict=False)
        stages = ["val", "test"] if data.splits["val"] and trainer.limit_val_batches else ["test"]
        metrics = score_stages(trainer, model, data, stages, run.path)
        if not model.learns:
            log.on_train_start(trainer, model)
            trainer.save_checkpoint(run.best, weights_only=True)
        if trainer.is_global_zero:
            write_json(run.path / METRICS_FILE, metrics)  # last, since it marks a run as finished
            tracking.log_results(trainer, run, data.corpus)
    return Results(metrics, run.path)


def settings_of(
    model: RecipeModule[Any], data: RecipeData[Any], trainer: Mapping[str, Any], config: Mapping[str, Any] | None
) -> dict[str, Any]:
    """What a run records in `config.yaml`."""
    model.data_config, options = data.config(), {**TRAINER_DEFAULTS, **trainer}
    plain = {"trainer": {key: value for key, value in options.items() if isinstance(value, str | int | float)}}
    return json.loads(json.dumps({**model.config(), **plain, **(config or {})}, default=str))


def make_trainer(options: Mapping[str, Any], *callbacks: Callback) -> Trainer:
    given, bar = options.get("callbacks") or [], options.get("enable_progress_bar")
    ours: dict[str, Any] = {
        "callbacks": [*(given if isinstance(given, list) else [given]), DeviceNote(), *callbacks],
        "enable_progress_bar": sys.stderr.isatty() if bar is None else bar,
    }
    if options.get("accelerator", "auto") == "auto" and MPSAccelerator.is_available():
        ours["accelerator"] = "cpu"  # as `best_device` chooses
    try:
        trainer = cluster_trainer({**options, **ours})
    except (MisconfigurationException, ValueError, ImportError) as error:
        raise UserError(f"trainer: {error}") from None
    if type(trainer.strategy.checkpoint_io) is TorchCheckpointIO:
        trainer.strategy.checkpoint_io = AtomicCheckpointIO()
    return trainer


def _require_a_whole_run(trainer: Trainer, data: RecipeData[Any]) -> None:
    share = trainer.limit_test_batches
    tested = int(share * len(data.test_dataloader())) if 0 < share < 1 else share
    if 0 in (trainer.limit_train_batches, tested, trainer.max_epochs, trainer.max_steps):
        raise UserError("`fit` trains and then tests. Set the trainer's epochs, steps and batches to 1 or more.")
    if any(isinstance(callback, BatchSizeFinder | LearningRateFinder) for callback in trainer.callbacks):  # type: ignore[attr-defined]
        raise UserError("A finder would change the settings that the run records. Use Lightning's `Tuner` first.")


def _require_same_experiment(run: Run, settings: Mapping[str, Any], data: RecipeData[Any]) -> None:
    for section in ("model", "data"):
        was, now = (
            {**c[section]["init_args"], "class_path": c[section]["class_path"]} for c in (run.config(), settings)
        )
        asked = data.hparams if section == "data" else now  # 0.3.0 recorded what was asked for, not what ran
        if changed := sorted(
            n for n in was.keys() - _WITHOUT_EFFECT if was[n] not in (now.get(n), asked.get(n, now.get(n)))
        ):
            raise UserError(
                f"{run.path} was started with {section}.{changed[0]} = {was[changed[0]]}. "
                "Resume with the same settings, or start a new run with --init_from."
            )
