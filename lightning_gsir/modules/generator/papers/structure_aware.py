"""The structure-aware generator, in its four variants."""

from typing import Any

from torch import Tensor

from lightning_gsir.datamodules.procedure import ProcedureBatch, ProcedureSpec
from lightning_gsir.modules.generator.papers.base import TransformerGenerator
from lightning_gsir.modules.generator.papers.structure_aware_network import StructureAwareTransformer
from lightning_gsir.nn.arrangement import Arrangement
from lightning_gsir.schema import Step


class StructureAware(TransformerGenerator):
    """Nishimura et al.'s structure-aware generator.

    Args:
        ingredient_step: Use the matrix of equation 1, if the data gives ingredient lists.
        step_step: Use the matrix of equation 2.
    """

    def __init__(
        self, spec: ProcedureSpec, ingredient_step: bool = True, step_step: bool = True, **kwargs: Any
    ) -> None:
        super().__init__(spec, **kwargs)
        self.network = StructureAwareTransformer(self.sizes, ingredient_step and spec.ingredients, step_step)
        self.start_word_vectors(self.network.embed)

    def generate(self, batch: ProcedureBatch) -> list[list[int]]:
        return self.search(self.network.start(self.network.structure(Arrangement.of(batch))))

    def describe(self, batch: ProcedureBatch) -> list[Step]:
        structure = self.network.structure(Arrangement.of(batch))
        texts = map(self.tokenizer.decode, self.search(self.network.start(structure)))
        ingredients = _arrivals(structure.ingredient_step, batch.ingredient_counts.tolist(), batch)
        needs = _arrivals(structure.step_step, (batch.step_counts - 1).tolist(), batch)  # the last step feeds none
        return [Step(text=t, ingredients=i, needs=n) for t, i, n in zip(texts, ingredients, needs, strict=True)]


def _arrivals(matrix: Tensor | None, counts: list[int], batch: ProcedureBatch) -> list[list[int] | None]:
    """For each step, the items that lead to it. As in figure 3: the mean over heads, then each row's largest entry."""
    if matrix is None:
        return [None] * batch.steps
    return [
        [item for item in range(count) if goals[item] == step]
        for goals, count, steps in zip(matrix.mean(1).argmax(-1).tolist(), counts, batch.step_counts, strict=True)
        for step in range(steps)
    ]
