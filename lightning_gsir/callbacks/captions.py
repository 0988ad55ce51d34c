"""Scores generated procedures."""

from pathlib import Path

from lightning_gsir.callbacks.scorer import Evaluation, Scorer
from lightning_gsir.datamodules.procedure import ProcedureData
from lightning_gsir.datasets.captions.mart_format import write_mart_predictions
from lightning_gsir.runs.scores import Scores
from lightning_gsir.schema import Recipe
from lightning_gsir.task import Scoring

MART_PREDICTIONS_FILE = "predictions_mart.json"


class CaptionScorer(Scorer):
    def combine(self, outputs: list[Recipe], gold: list[Recipe], data: ProcedureData) -> list[Recipe]:
        """The recipes as they were given, with their lists back in order, and the predicted steps."""
        return [_as_given(predicted, given) for predicted, given in zip(outputs, gold, strict=True)]

    def score(self, evaluation: Evaluation, quick: bool) -> Scores:
        data: ProcedureData = evaluation.data
        how = Scoring(quick, data.protocol or data.corpus.protocol, data.by_sentence)
        return self.task.score(evaluation.predictions, evaluation.gold, how)

    def write(self, evaluation: Evaluation, folder: Path) -> None:
        super().write(evaluation, folder)
        write_mart_predictions(evaluation.predictions, folder / MART_PREDICTIONS_FILE)


def _as_given(predicted: Recipe, given: Recipe) -> Recipe:
    places = [given.ingredients.index(name) for name in predicted.ingredients]
    steps = [
        step.model_copy(update={"ingredients": step.ingredients and sorted({places[i] for i in step.ingredients})})
        for step in predicted.steps
    ]
    # The new text takes the place of a step finder's guess at the class.
    steps = [s.model_copy(update={"label": None, "source": None}) if s.source == "named" else s for s in steps]
    return given.model_copy(update={"steps": steps, "references": [], "changes": [], "graph": None})
