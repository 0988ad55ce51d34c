"""Train, choose a checkpoint, and test it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from lightning.pytorch import Trainer

from lightning_gsir.callbacks.epochs import Epochs
from lightning_gsir.console import is_first_process, note
from lightning_gsir.datasets.splits import fingerprint
from lightning_gsir.errors import UserError, some
from lightning_gsir.modules.base import RecipeModule
from lightning_gsir.nn.restoring import restoring
from lightning_gsir.runs.folder import Run
from lightning_gsir.training import tracking
from lightning_gsir.training.checkpoints import Checkpoint, CheckpointWriter
from lightning_gsir.training.configs import Config, read_config
from lightning_gsir.training.lightning_cli import Setup
from lightning_gsir.training.results import Results, score_splits, write_results

_WITHOUT_EFFECT = {"cache", "num_workers", "resident"}  # on the results


def fit(
    configs: Sequence[str | Path],
    options: Sequence[str] = (),
    run_dir: str | Path | None = None,
    resume: bool = False,
    init_from: str | Path | None = None,
) -> Results:
    """`configs` are files or packaged names, and `options` are LightningCLI's, such as `["--data.path", "here"]`."""
    run = Run(Path(run_dir).expanduser()) if run_dir else None
    if resume and run is None:
        raise UserError("--resume true needs the run to go on with. Name it with --run_dir.")
    resumed = run if resume and run and run.config_file.is_file() else None
    if run and not resumed and is_first_process():
        run.require_unused()

    layers = [read_config(config) for config in configs]
    if resumed:  # its own config stands for the one that named its model; overlays and options go on top
        stored = read_config(resumed.config_file)
        layers = [stored, *(layer for layer in layers if "class_path" not in layer.get("model", {}))]
    elif init_from and not layers:
        layers = [Checkpoint.read(init_from).model_and_data(other_data=True)]
    setup = Setup(layers, [*options, *(["--init_from", str(init_from)] if init_from else [])])
    config, data = setup.resolved(), setup.datamodule
    if resumed:
        _require_same_experiment(stored, config, resumed)
    last = Checkpoint.read(resumed.last) if resumed and resumed.last.is_file() else None
    model = _make_model(setup, last)

    def claim() -> Run:
        if not trainer.is_global_zero:
            return Run(Path())  # only the first process writes
        claimed = run or Run.numbered(Path("runs") / (Path(configs[0]).stem if configs else setup.names["model"]))
        claimed.begin(config, again=resumed is not None)
        note(f"Run folder: {claimed.path}")
        tracking.log_config(trainer, config)
        return claimed

    epochs = Epochs(claim, resumable=setup.config.trainer.enable_checkpointing is not False)
    trainer: Trainer = setup.make_trainer(epochs)
    trainer.strategy.checkpoint_io = CheckpointWriter(
        config, data.trained_on | set(map(fingerprint, data.splits["train"]))
    )
    tracking.require_login(trainer)

    splits = ["val", "test"] if data.splits["val"] and trainer.limit_val_batches else ["test"]
    if not trainer.limit_test_batches or trainer.max_epochs == 0 or trainer.max_steps == 0:
        raise UserError("`fit` trains and then tests. Set the trainer's epochs, steps and test batches to 1 or more.")
    if any(weights.requires_grad for weights in model.parameters()):
        trainer.fit(model, datamodule=data, ckpt_path=last.path if last else None, weights_only=True)
        _load_chosen_weights(trainer, model, epochs.run)
        metrics = score_splits(trainer, model, data, splits)
    else:
        metrics = score_splits(trainer, model, data, splits)
        epochs.run = claim()
        trainer.save_checkpoint(epochs.run.best, weights_only=True)
    if trainer.is_global_zero:
        write_results(model, "test", metrics, epochs.run.path)
        tracking.log_results(trainer, epochs.run, data.corpus)
    return Results(metrics, epochs.run.path)


def _make_model(setup: Setup, last: Checkpoint | None) -> RecipeModule[Any, Any]:
    data = setup.datamodule
    if last:
        if new := [recipe.id for recipe in data.splits["train"] if fingerprint(recipe) not in last.trained_on]:
            raise UserError(f"{data.corpus.path} has changed since the run began, at {some(new)}. Use --init_from.")
        data.trained_on, data.first_epoch = last.trained_on, last.epoch + 1
        data.adopt(last.spec)
        with restoring():
            return setup.make_model(last.spec)
    if setup.config.init_from:
        start = Checkpoint.read(setup.config.init_from)
        data.trained_on = start.trained_on
        data.check("train", "val", "test")
        with restoring():
            start.load_into(setup.make_model(start.spec))  # so that only the vocabularies can differ below
            data.adopt(data.extend_spec(start.spec))
            model = setup.make_model(data.spec)
        start.start(model)
        return model
    return setup.make_model(data.spec)


def _require_same_experiment(stored: Config, config: Config, run: Run) -> None:
    for section in ("model", "data"):
        was, now = ({**c[section]["init_args"], "class_path": c[section]["class_path"]} for c in (stored, config))
        if changed := [name for name in was.keys() - _WITHOUT_EFFECT if was[name] != now.get(name)]:
            raise UserError(
                f"{run.path} was started with {section}.{changed[0]} = {was[changed[0]]}. "
                "Resume with the same settings, or start a new run with --init_from."
            )


def _load_chosen_weights(trainer: Trainer, model: RecipeModule[Any, Any], run: Run) -> None:
    """Only the first process needs to reach the run folder."""
    weights = Checkpoint.read(run.best).weights if trainer.is_global_zero else {}
    model.load_state_dict(trainer.strategy.broadcast(weights))
