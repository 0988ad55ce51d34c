"""Scores aligned steps, beside equal cuts and the untrained aligner."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from lightning_gsir.callbacks.scorer import Evaluation, Scorer
from lightning_gsir.datamodules.alignment import AlignmentData
from lightning_gsir.datasets.placed import with_times
from lightning_gsir.runs.scores import Scores
from lightning_gsir.schema import Recipe, Step
from lightning_gsir.task import Scoring


class Aligned(NamedTuple):
    """For each given step, its `start`, `end` and `confidence`."""

    steps: list[Step]
    untrained: list[Step] | None = None  # the control


class AlignmentScorer(Scorer):
    def combine(self, outputs: list[Aligned], gold: list[Recipe], data: AlignmentData) -> list[Recipe]:
        return [with_times(recipe, own.steps, data.duration(recipe)) for recipe, own in zip(gold, outputs, strict=True)]

    def score(self, evaluation: Evaluation, quick: bool) -> Scores:
        scores, gold, data = super().score(evaluation, quick), evaluation.gold, evaluation.data
        if quick:
            return scores
        controls = {
            "equal_cuts": [_equal_cuts(len(recipe.steps), data.duration(recipe)) for recipe in gold],
            "untrained": [own.untrained for own in evaluation.outputs],
        }
        for name, steps in controls.items():
            if all(steps):
                predictions = self.combine(list(map(Aligned, steps)), gold, data)
                scores.controls[name] = self.task.score(predictions, gold, Scoring()).values
        return scores


def _equal_cuts(count: int, seconds: float) -> list[Step]:
    return [Step(start=start, end=end) for start, end in pairwise(np.linspace(0, seconds, count + 1))]
