"""A control that shows what a benchmark gives away: no video, no training."""

from typing import Any

import numpy as np

from lightning_gsir.datamodules.procedure import ProcedureBatch, ProcedureSpec
from lightning_gsir.errors import UserError
from lightning_gsir.modules.generator.base import Generator
from lightning_gsir.schema import Step


class Template(Generator):
    """Deals the ingredient list out evenly over the steps, and puts each share into one fixed sentence.

    Args:
        sentence: Has `NAMES` where the names go.
        conjunction: Stands before the last of several names.
        most_names: In one sentence. The rest of a step's share is not mentioned.
    """

    def __init__(
        self,
        spec: ProcedureSpec,
        sentence: str = "add NAMES to the pan",
        conjunction: str = "and",
        most_names: int = 3,
        **kwargs: Any,
    ) -> None:
        super().__init__(spec, **kwargs)
        if "NAMES" not in sentence or most_names < 1:
            raise UserError("model.sentence needs NAMES where the names go, and model.most_names must be 1 or more.")
        self.sentence, self.conjunction, self.most_names = sentence, conjunction, most_names

    def describe(self, batch: ProcedureBatch) -> list[Step]:
        return [
            Step(text=self._filled([recipe.ingredients[index] for index in share]), ingredients=share.tolist())
            for recipe in batch.shown
            for share in np.array_split(np.arange(len(recipe.ingredients)), len(recipe.steps))
        ]

    def _filled(self, names: list[str]) -> str:
        words = names[: self.most_names]
        if len(words) > 1:
            words.insert(-1, self.conjunction)
        return " ".join(self.sentence.replace("NAMES", " ".join(words)).split())
