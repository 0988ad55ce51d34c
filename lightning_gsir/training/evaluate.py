"""Validate, test or predict with a trained model."""

from collections.abc import Sequence
from pathlib import Path

from lightning_gsir.errors import UserError
from lightning_gsir.nn.restoring import restoring
from lightning_gsir.runs.folder import Run
from lightning_gsir.training.checkpoints import Checkpoint
from lightning_gsir.training.configs import read_config
from lightning_gsir.training.lightning_cli import Setup
from lightning_gsir.training.results import Results, score_splits, write_results


def evaluate(
    command: str,
    run_or_checkpoint: str | Path,
    configs: Sequence[str | Path] = (),
    options: Sequence[str] = (),
    out: Path | None = None,
) -> Results:
    """`command` is `validate`, `test` or `predict`. The last needs no answers, and scores only if they are there."""
    checkpoint = Checkpoint.read(run_or_checkpoint)
    if out and any(Run(folder).best.is_file() for folder in (out.resolve(), *out.resolve().parents)):
        raise UserError(f"{out} is part of a run, whose files are never overwritten. Choose another --out.")
    layers = [read_config(config) for config in configs]
    for layer in layers:
        if "class_path" in layer.get("model", {}):  # a training config: the checkpoint knows better what was trained
            del layer["model"]
    other_data = any(option.split("=")[0] in ("--data.path", "--data.init_args.path") for option in options)
    setup = Setup([checkpoint.model_and_data(other_data), *layers], options, command)

    data = setup.datamodule
    data.trained_on, data.needs_answers = checkpoint.trained_on, command != "predict"
    data.test_all_if_unseen()
    split = "val" if command == "validate" else "test"
    if not data.splits["val"] and split == "val":
        raise UserError(f"{data.corpus.path} has no validation recipes. Use `lightning test`.")
    data.check(split)
    data.adopt(checkpoint.spec)
    with restoring():
        model = setup.make_model(checkpoint.spec)
    checkpoint.load_into(model)

    trainer = setup.make_trainer()
    metrics = score_splits(trainer, model, data, [split])
    if trainer.is_global_zero and (out or command == "predict"):
        out = out or Run.numbered(Path("runs") / "predictions").path
        write_results(model, split, metrics, out)
    return Results(metrics, out)
