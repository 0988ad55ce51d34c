"""The task of matching steps to pictures."""

import os
from pathlib import Path
from typing import Any

from lightning_gsir.datasets.corpus import relative
from lightning_gsir.reports.examples import Example, read_shown
from lightning_gsir.schema import Recipe
from lightning_gsir.task import Task


class Matching(Task):
    """A prediction has a recipe's `id`, and the `pictures` that its steps got."""

    data_module = "step_pictures"
    scorer = "lightning_gsir.callbacks.matching:MatchingScorer"
    main = "accuracy"
    reports = "accuracy random one_at_a_time"

    def records(self, predictions: list[Any], folder: Path) -> list[dict[str, Any]]:
        return [
            line | {"pictures": [relative(p, folder.resolve()) if isinstance(p, str) else p for p in line["pictures"]]}
            for line in predictions
        ]

    def examples(self, lines: list[Any], gold: dict[str, Recipe], folder: Path, most: int | None) -> list[Example]:
        examples = []
        for line in lines[:most]:
            recipe = gold[line["id"]]
            chosen = [(recipe.id, os.path.normpath(folder / p) if isinstance(p, str) else p) for p in line["pictures"]]
            shown, steps = read_shown(chosen, gold), zip(recipe.steps, chosen, strict=True)
            examples.append(Example(recipe.id, recipe.title, [{"picture": shown[p], "step": s.text} for s, p in steps]))
        return examples
