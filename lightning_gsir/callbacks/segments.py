"""Scores found steps, beside equal cuts."""

from itertools import pairwise
from typing import Any

import numpy as np

from lightning_gsir.callbacks.scorer import Evaluation, Scorer
from lightning_gsir.datamodules.segments import SegmentData
from lightning_gsir.datasets.step_classes import class_name
from lightning_gsir.runs.scores import Scores
from lightning_gsir.schema import Recipe, Step
from lightning_gsir.task import Scoring
from lightning_gsir.video.rows import step_within


class SegmentScorer(Scorer):
    task: Any  # `StepFinding`, which lies in a later layer

    def combine(self, outputs: list[list[Any]], gold: list[Recipe], data: SegmentData) -> list[Recipe]:
        """The recipes with steps that have times and any classes, and without all that told of their true steps."""
        classes = list(self.module.spec.classes.items())

        def step(found: Any, recipe: Recipe) -> Step:
            timed = step_within(found[0], found[1], data.duration(recipe))
            if not self.module.names_steps:
                return timed
            label, text = classes[found.step_class]
            return timed.model_copy(update={"text": text, "label": label, "source": "named"})

        return [
            _with_only(recipe, [step(own, recipe) for own in found])
            for recipe, found in zip(gold, outputs, strict=True)
        ]

    def score(self, evaluation: Evaluation, quick: bool) -> Scores:
        scores, gold, data = super().score(evaluation, quick), evaluation.gold, evaluation.data
        has_names = any(class_name(step) for recipe in gold for step in recipe.steps)
        if self.module.names_steps and "f1_50" not in scores.values and (quick or has_names):  # as when none is found
            self.task.add_class_scores(scores, evaluation.predictions, gold)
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
