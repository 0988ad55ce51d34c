"""Scores a matcher: the share of steps that get their own picture."""

from typing import Any, NamedTuple

from lightning_gsir.callbacks.scorer import Evaluation, Scorer
from lightning_gsir.datamodules.step_pictures import StepPictureData
from lightning_gsir.runs.scores import Scores
from lightning_gsir.schema import Recipe
from lightning_gsir.video.pictures import result_picture


class Assignment(NamedTuple):
    """For each step, a position among the shuffled pictures."""

    chosen: list[int]
    nearest: list[int]  # the control: each step takes its best picture, whatever the others take


def _correct(recipe: Recipe, positions: list[int], data: StepPictureData) -> int:
    pictures = data.shuffled(recipe)
    return sum(pictures[at] == result_picture(step) for at, step in zip(positions, recipe.steps, strict=True))


class MatchingScorer(Scorer):
    def combine(self, outputs: list[Assignment], gold: list[Recipe], data: StepPictureData) -> list[dict[str, Any]]:
        pairs = zip(gold, map(data.shuffled, gold), outputs, strict=True)
        return [{"id": recipe.id, "pictures": [shown[at] for at in own.chosen]} for recipe, shown, own in pairs]

    def score(self, evaluation: Evaluation, quick: bool) -> Scores:
        gold, data = evaluation.gold, evaluation.data
        pairs, steps = list(zip(gold, evaluation.outputs, strict=True)), sum(len(recipe.steps) for recipe in gold)
        by_recipe = {r.id: (100.0 * _correct(r, p.chosen, data), float(len(r.steps))) for r, p in pairs}
        controls = {
            "random": {"accuracy": 100 * len(gold) / steps},  # a shuffle leaves one picture in place, on average
            "one_at_a_time": {"accuracy": 100 * sum(_correct(r, p.nearest, data) for r, p in pairs) / steps},
        }
        return Scores({"accuracy": sum(correct for correct, _ in by_recipe.values()) / steps}, controls, by_recipe)
