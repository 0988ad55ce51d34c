"""Scores generated procedures: their text, and their structure beside a control."""

from pathlib import Path

from lightning_gsir.callbacks.scorer import Evaluation, Scorer
from lightning_gsir.datamodules.procedure import ProcedureData
from lightning_gsir.datasets.captions.mart_format import write_mart_predictions
from lightning_gsir.metrics.captions import caption_scores
from lightning_gsir.metrics.structure import structure_scores, trivial_structure
from lightning_gsir.runs.scores import Scores
from lightning_gsir.schema import Recipe

MART_PREDICTIONS_FILE = "predictions_mart.json"


class CaptionScorer(Scorer[Recipe]):
    task = "generation"
    main = "cider"

    def combine(self, predictions: list[Recipe], gold: list[Recipe], data: ProcedureData) -> list[Recipe]:
        """The recipes as they were given, with their lists back in order, and the predicted steps."""
        return [_as_given(predicted, given) for predicted, given in zip(predictions, gold, strict=True)]

    def score(self, predictions: list[Recipe], gold: list[Recipe], data: ProcedureData, quick: bool) -> Scores:
        protocol = data.protocol or data.corpus.protocol
        captions = caption_scores(predictions, gold, protocol, data.by_sentence, cider_only=quick)
        scores = Scores(captions.scores, protocol=captions.protocol)
        scores.by_recipe = {name: (cider, 1.0) for name, cider in captions.recipe_cider.items()}
        scores.notes = [*captions.notes, *(f"{name} is undefined: {why}." for name, why in captions.undefined.items())]
        if not quick and (structure := structure_scores(predictions, gold)):
            control = structure_scores([trivial_structure(recipe) for recipe in gold], gold)
            scores.values |= structure
            scores.controls["trivial"] = {name: control[name] for name in structure}
        return scores

    def write(self, evaluation: Evaluation[Recipe], folder: Path) -> None:
        super().write(evaluation, folder)
        write_mart_predictions(evaluation.predictions, folder / MART_PREDICTIONS_FILE)


def _as_given(predicted: Recipe, given: Recipe) -> Recipe:
    places = [given.ingredients.index(name) for name in predicted.ingredients]
    steps = [
        step.model_copy(update={"ingredients": step.ingredients and sorted({places[i] for i in step.ingredients})})
        for step in predicted.steps
    ]
    return given.model_copy(update={"steps": steps, "references": [], "changes": [], "graph": None})
