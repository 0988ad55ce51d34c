"""The base of each task's scoring callback: gather the predictions of all processes, then score them once."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from lightning.pytorch import Callback, LightningModule, Trainer

from lightning_gsir.callbacks.support import dataset_of, from_all_processes
from lightning_gsir.datamodules.base import RecipeData, in_batches
from lightning_gsir.datamodules.loading import Share
from lightning_gsir.errors import UserError
from lightning_gsir.files import write_json_lines
from lightning_gsir.registry import TASKS
from lightning_gsir.runs.folder import PREDICTIONS_FILE
from lightning_gsir.runs.scores import Scores
from lightning_gsir.schema import Recipe
from lightning_gsir.task import Scoring, Task, plugin_metrics, plugin_scores


@dataclass
class Evaluation:
    """Some recipes, each with the module's output and the prediction that was made of it."""

    data: Any
    gold: list[Recipe]
    outputs: list[Any]
    predictions: list[Any]
    scores: Scores = field(default_factory=Scores)


class Scorer(Callback):
    """Logs the task's scores as `val/…` and `test/…`. `evaluations` keeps the latest of `val`, `test` and `predict`."""

    def __init__(self, module: Any) -> None:
        self.module = module
        self.task: Task = TASKS[module.task]()
        self.evaluations: dict[str, Evaluation] = {}
        self._outputs: dict[int, Any] = {}
        self._batches: list[list[int]] = []  # the positions that this process answers for

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"evaluations": {}}  # or a copy of the model would take its data and trainer along

    def combine(self, outputs: list[Any], gold: list[Recipe], data: Any) -> list[Any]:
        """From the module's outputs for a whole split to its predictions, as by ranking a gallery.

        By default an output is a dictionary of the predicted fields of a `Recipe`.
        """
        pairs = zip(gold, outputs, strict=True)
        return [
            Recipe.parse({"id": recipe.id, **fields}, f"The prediction for '{recipe.id}'") for recipe, fields in pairs
        ]

    def score(self, evaluation: Evaluation, quick: bool) -> Scores:
        """The task's scores. A subclass adds what needs more than the recipes, such as a control."""
        return self.task.score(evaluation.predictions, evaluation.gold, Scoring(quick))

    def write(self, evaluation: Evaluation, folder: Path) -> None:
        write_json_lines(folder / PREDICTIONS_FILE, self.task.records(evaluation.predictions, folder))

    def setup(self, trainer: Trainer, module: LightningModule, stage: str) -> None:
        self._outputs, self._batches = {}, []
        # It goes first, so that the user's callbacks see the scores and the finished predictions.
        trainer.callbacks = [self, *(c for c in trainer.callbacks if c is not self)]  # type: ignore[attr-defined]
        list(plugin_metrics(self.module.task))  # one that names an unknown task is refused now, not after training

    def _collect(self, trainer: Trainer, module: LightningModule, outputs: Any, batch: Any, *_: int) -> None:
        if not trainer.sanity_checking:
            self._outputs.update(zip(batch.recipes, outputs, strict=True))
            self._batches.append([] if batch.is_stand_in else list(batch.recipes))

    on_validation_batch_end = on_test_batch_end = on_predict_batch_end = _collect  # type: ignore[assignment]

    def on_validation_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        self._finish("val", trainer, trainer.val_dataloaders)

    def on_test_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        self._finish("test", trainer, trainer.test_dataloaders)

    def on_predict_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        """`trainer.predict` returns the finished predictions in place of the module's outputs."""
        batches = self._batches
        finished = self._finish("predict", trainer, trainer.predict_dataloaders)
        for returned, positions in zip(trainer.predict_loop.predictions, batches, strict=False):
            returned[:] = [finished[position] for position in positions]

    def _finish(self, stage: str, trainer: Trainer, loaders: Any) -> dict[int, Any]:
        own, self._outputs, self._batches = self._outputs, {}, []
        outputs = dict(sorted(from_all_processes(trainer, own).items()))
        if not outputs:
            return {}
        if (dataset := dataset_of(loaders)).split == "train":
            raise UserError("A model is never scored on its training recipes. Pass the loader of another split.")
        data, recipes = dataset.data, dataset.recipes

        def evaluated(positions: Any) -> Evaluation:
            gold, given = [recipes[p] for p in positions], [outputs[p] for p in positions]
            return Evaluation(data, gold, given, self.combine(given, gold, data))

        whole = self.evaluations[stage] = evaluated(outputs)
        seen = set(data.seen(whole.gold, data.spec)) if stage == "predict" else set()
        unseen = [position for position in outputs if recipes[position].id not in seen]
        if stage == "predict" and any(step.source == "named" for recipe in whole.gold for step in recipe.steps):
            whole.scores.notes.append("Nothing is scored: a step finder named these steps, so they are no reference.")
        elif any(data.has_loss(recipes[p]) for p in unseen) and not any(data.lacks(recipes[p], True) for p in unseen):
            scored, quick = evaluated(unseen) if seen else whole, trainer.state.fn == "fit"
            whole.scores = self.score(scored, quick)
            whole.scores.values |= {} if quick else plugin_scores(self.module.task, scored.predictions, scored.gold)
        if seen:
            whole.scores.notes.append(f"The {len(seen)} recipes that the model was trained on are not scored.")
        if stage == "val" and self.module.learns:
            whole.scores.values["loss"] = self._loss(trainer, data, dataset.split, unseen)
        if stage != "predict":
            values = {f"{stage}/{name}": float(value) for name, value in whole.scores.values.items()}
            self.module.log_dict(values, sync_dist=True, reduce_fx="max")  # all processes have the same
        return dict(zip(outputs, whole.predictions, strict=True))

    def _loss(self, trainer: Trainer, data: RecipeData[Any], split: str, positions: list[int]) -> float:
        """In a pass of its own, since the batches that are predicted hold no answers. They have training's size."""
        module, recipes, parts = self.module, data.recipes(split), {}
        batches = in_batches([p for p in positions if data.has_loss(recipes[p])], data.batch_size)
        for batch_positions in batches[trainer.global_rank :: trainer.world_size]:
            with torch.inference_mode(False), torch.no_grad():  # as in `predict_step`
                batch = data.batch(split, Share(batch_positions), answers=True).to(module.device)
                with trainer.precision_plugin.val_step_context():
                    parts[batch_positions[0]] = float(module.batch_loss(batch)), module.loss_terms(batch)
        losses, terms = torch.tensor(sorted(from_all_processes(trainer, parts).values()), dtype=torch.float64).T
        return float(losses @ terms / terms.sum())
