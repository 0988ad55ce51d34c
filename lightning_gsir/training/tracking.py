"""Weights & Biases. Nothing here acts, or imports wandb, unless the trainer was given a `WandbLogger`."""

from pathlib import Path
from typing import Any

from lightning.pytorch import Callback, LightningModule, Trainer
from lightning.pytorch.loggers import WandbLogger

from lightning_gsir.errors import UserError
from lightning_gsir.files import read_text, write_text
from lightning_gsir.registry import TASKS
from lightning_gsir.reports.examples import Example, Shown, examples_of
from lightning_gsir.runs.folder import Run
from lightning_gsir.schema import Corpus

_MOST_EXAMPLES = 100  # the report page has them all


def _loggers(trainer: Trainer) -> list[WandbLogger]:
    return [logger for logger in trainer.loggers if isinstance(logger, WandbLogger)]


class _RememberId(Callback):
    def __init__(self, file: Path) -> None:
        self.file = file

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        if trainer.is_global_zero:
            write_text(self.file, _loggers(trainer)[0].experiment.id)


def prepare(trainer: Trainer, run: Run) -> None:
    """A resumed run goes on logging to the same run there. With nobody logged in, wandb would wait at a prompt."""
    for logger in _loggers(trainer):
        import wandb

        trainer.callbacks.append(_RememberId(file := run.path / "wandb_id.txt"))  # type: ignore[attr-defined]
        if file.is_file() and not logger._wandb_init["id"]:
            logger._wandb_init["id"] = read_text(file).strip()
        if logger._offline:
            logger._wandb_init["mode"] = "offline"  # the logger's own way comes too late after a `wandb.setup`
        mode = logger._wandb_init.get("mode") or wandb.setup().settings.mode
        # With a run already open, `login` says no whoever is logged in.
        if mode in ("online", "shared") and wandb.run is None and not wandb.login(prompt=False, verify=False):
            raise UserError("Nobody is logged in to Weights & Biases. Run `wandb login`, or set WANDB_MODE=offline.")


def log_results(trainer: Trainer, run: Run, corpus: Corpus) -> None:
    """The final scores, tables of examples, and under the logger's `log_model` the chosen checkpoint."""
    for logger in _loggers(trainer):
        import wandb

        experiment = logger.experiment
        tables = zip(
            TASKS[run.by_recipe()["task"]].tables, _rows(examples_of(run, corpus, _MOST_EXAMPLES)), strict=True
        )
        experiment.log({name: _table(rows) for name, rows in tables if rows} | run.metrics())
        if logger._log_model:
            artifact = wandb.Artifact(f"model-{experiment.id}", type="model", metadata=run.metrics())
            artifact.add_file(str(run.best))
            experiment.log_artifact(artifact)
        experiment.finish()


def _rows(examples: list[Example]) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    """Those of the examples' tables, and one for each example's drawings."""
    import wandb

    def drawn(example: Example) -> dict[str, Any]:
        return {name: wandb.Html(svg, inject=False, data_is_not_path=True) for name, svg in example.figures.items()}

    rows = [{"recipe": example.recipe, "title": example.title, **row} for example in examples for row in example.rows]
    return rows, [{"recipe": example.recipe, **drawn(example)} for example in examples if example.figures]


def _table(rows: list[dict[str, Any]]) -> Any:
    import wandb

    has_images = any(isinstance(value, Shown) and value.image for row in rows for value in row.values())

    def cell(value: Any) -> Any:
        """A column holds one type: images where the corpus has them, and else their names."""
        if isinstance(value, Shown):
            return (value.image and wandb.Image(value.image, caption=value.name)) if has_images else value.name
        if isinstance(value, list):
            return " ".join(f"[{words}]{label}" if label else words for words, label in value)
        return value

    columns = list(dict.fromkeys(name for row in rows for name in row))
    return wandb.Table(columns=columns, data=[[cell(row.get(name)) for name in columns] for row in rows])
