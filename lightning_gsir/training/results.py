"""Scoring a model on whole splits, and writing what came of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from lightning.pytorch import Callback, Trainer

from lightning_gsir.console import note
from lightning_gsir.datamodules.base import RecipeData
from lightning_gsir.files import read_json, write_json
from lightning_gsir.modules.base import RecipeModule
from lightning_gsir.runs.finished import answers_digest
from lightning_gsir.runs.folder import BY_RECIPE_FILE
from lightning_gsir.runs.scores import flatten


@dataclass
class Results:
    metrics: dict[str, Any]  # as in `metrics.json`
    folder: Path | None  # where they were written


@dataclass(eq=False)
class _Writer(Callback):
    """It hands the scores back in a file, since a spawning strategy runs it in another process."""

    stage: str
    scores_file: Path
    out: Path | None

    def teardown(self, trainer: Trainer, module: Any, stage: str) -> None:
        if trainer.is_global_zero:
            evaluation = module.scorer.evaluations[self.stage]
            flat = flatten(evaluation.scores, "val/" if self.stage == "val" else "test/")
            write_json(self.scores_file, [flat, evaluation.scores.remarks()])
            if self.out:
                module.scorer.write(evaluation, self.out)
                main = {"task": module.task, "score": module.monitor.removeprefix("val/")}
                data = {"answers": answers_digest(evaluation.gold), "trained_on": module.spec.statistics.digest}
                parts = {"recipes": evaluation.scores.by_recipe, "parts": evaluation.scores.parts}
                write_json(self.out / BY_RECIPE_FILE, main | data | parts)


def score_stages(
    trainer: Trainer, model: RecipeModule[Any], data: RecipeData[Any], stages: Sequence[str], out: Path | None
) -> dict[str, Any]:
    """The flat scores of `val`, `test` or `predict`. The last stage's predictions go to `out`."""
    metrics, remarks = dict[str, Any](), list[str]()
    with TemporaryDirectory() as scratch:
        for stage in stages:
            writer = _Writer(stage, Path(scratch, f"{stage}.json"), out if stage == stages[-1] else None)
            trainer.callbacks.append(writer)  # type: ignore[attr-defined]
            if stage == "predict":
                trainer.predict(model, datamodule=data, return_predictions=False)
            else:
                (trainer.validate if stage == "val" else trainer.test)(model, datamodule=data, verbose=False)
            trainer.callbacks.remove(writer)  # type: ignore[attr-defined]
            flat, said = trainer.strategy.broadcast(read_json(writer.scores_file) if trainer.is_global_zero else [])
            metrics, remarks = metrics | flat, remarks + said
    for remark in dict.fromkeys(remarks):
        note(remark)
    return metrics | ({"synthetic": True} if data.corpus.synthetic else {})
