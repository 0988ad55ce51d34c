"""Scores found steps, beside equal cuts."""

from itertools import pairwise

import numpy as np

from lightning_gsir.callbacks.scorer import Evaluation, Scorer
from lightning_gsir.datamodules.segments import SegmentData
from lightning_gsir.metrics.segments import Span
from lightning_gsir.runs.scores import Scores
from lightning_gsir.schema import Recipe, Step
from lightning_gsir.task import Scoring
from lightning_gsir.video.rows import step_within


class SegmentScorer(Scorer):
    def combine(self, outputs: list[list[Span]], gold: list[Recipe], data: SegmentData) -> list[Recipe]:
        """The recipes with steps that have only times, and without all that told of their true steps."""
        return [
            _with_only(recipe, [step_within(*span, data.duration(recipe)) for span in found])
            for recipe, found in zip(gold, outputs, strict=True)
        ]

    def score(self, evaluation: Evaluation, quick: bool) -> Scores:
        scores, gold, data = super().score(evaluation, quick), evaluation.gold, evaluation.data
        if not quick:
            cuts = np.linspace(0, 1, round(data.spec.statistics.mean_steps) + 1)
            times = (pairwise(cuts * data.duration(recipe)) for recipe in gold)
            equal = [
                Recipe(id=r.id, steps=[Step(start=s, end=e) for s, e in own])
                for r, own in zip(gold, times, strict=True)
            ]
            scores.controls["equal_cuts"] = self.task.score(equal, gold, Scoring()).values
        return scores


def _with_only(recipe: Recipe, steps: list[Step]) -> Recipe:
    speech = [line for line in recipe.speech if line.step is None]
    return recipe.model_copy(update={"references": [], "changes": [], "graph": None, "speech": speech, "steps": steps})
