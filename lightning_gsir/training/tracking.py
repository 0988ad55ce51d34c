"""Weights & Biases. Nothing here acts, or imports wandb, unless the trainer was given a `WandbLogger`."""

import os
from typing import Any

from lightning.pytorch import Trainer
from lightning.pytorch.loggers import WandbLogger

from lightning_gsir.errors import UserError
from lightning_gsir.reports.examples import TOP, Examples, Shown
from lightning_gsir.runs.folder import Run
from lightning_gsir.schema import Corpus
from lightning_gsir.training.configs import Config

_MOST_EXAMPLES = 100  # the report page has them all


def _loggers(trainer: Trainer) -> list[WandbLogger]:
    return [logger for logger in trainer.loggers if isinstance(logger, WandbLogger)]


def require_login(trainer: Trainer) -> None:
    """Left alone, wandb would wait at a prompt, or fail only after the features have been extracted."""
    for logger in _loggers(trainer):
        import wandb

        if logger._offline:
            os.environ["WANDB_MODE"] = "offline"  # the logger sets this too late for wandb.setup
        mode = logger._wandb_init.get("mode") or wandb.setup().settings.mode
        # With a run already open, `login` says no whoever is logged in.
        if mode in ("online", "shared") and wandb.run is None and not wandb.login(prompt=False, verify=False):
            raise UserError("Nobody is logged in to Weights & Biases. Run `wandb login`, or set WANDB_MODE=offline.")


def log_config(trainer: Trainer, config: Config) -> None:
    for logger in _loggers(trainer):
        logger.log_hyperparams(config)


def log_results(trainer: Trainer, run: Run, corpus: Corpus) -> None:
    """The final scores, tables of examples, and under the logger's `log_model` the chosen checkpoint."""
    for logger in _loggers(trainer):
        import wandb

        experiment = logger.experiment
        experiment.log(_tables(Examples(run, corpus, run.by_recipe()["task"], _MOST_EXAMPLES)) | run.metrics())
        if logger._log_model:
            artifact = wandb.Artifact(f"model-{experiment.id}", type="model", metadata=run.metrics())
            artifact.add_file(str(run.best))
            experiment.log_artifact(artifact)
        experiment.finish()


def _tables(examples: Examples) -> dict[str, Any]:
    import wandb

    def cells(pictures: list[Shown | None], as_images: bool) -> list[Any]:
        """A column holds one type: images where the corpus has them, and else their names."""
        if not as_images:
            return [picture and picture.name for picture in pictures]
        return [wandb.Image(p.image, caption=p.name) if p and p.image else None for p in pictures]

    def html(svg: str | None) -> Any:
        return svg and wandb.Html(svg, inject=False, data_is_not_path=True)

    has_images = any(query.answer.image for query in examples.queries)
    tables = {
        "retrieved_pictures": (
            ["recipe", "change", "rank", "before", "true", *(f"top {place + 1}" for place in range(TOP))],
            [
                [
                    q.recipe,
                    q.text,
                    q.rank,
                    *cells([q.before, q.answer, *q.top, *[None] * (TOP - len(q.top))], has_images),
                ]
                for q in examples.queries
            ],
        ),
        "generated_recipes": (
            ["recipe", "step", "picture", "predicted", "reference"],
            [
                [procedure.gold.id, number, *cells([picture], as_images=True), predicted, reference]
                for procedure in examples.procedures
                for number, (picture, predicted, reference) in enumerate(procedure.rows, 1)
            ],
        ),
        "structures": (
            ["recipe", "predicted", "reference"],
            [
                [p.gold.id, html(p.structures["predicted"]), html(p.structures.get("reference"))]
                for p in examples.procedures
                if "predicted" in p.structures
            ],
        ),
        "flow_graphs": (["recipe", "predicted"], [[graph.id, html(graph.svg)] for graph in examples.graphs]),
    }
    return {name: wandb.Table(columns=columns, data=rows) for name, (columns, rows) in tables.items() if rows}
