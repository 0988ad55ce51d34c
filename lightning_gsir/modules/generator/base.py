"""The base of the procedure generators."""

from typing import Any

from torch import Tensor
from torch.nn import functional as F

from lightning_gsir.datamodules.procedure import ProcedureBatch, ProcedureSpec
from lightning_gsir.errors import UserError
from lightning_gsir.modules.base import RecipeModule
from lightning_gsir.schema import Recipe, Step
from lightning_gsir.text.tokenizers import PAD


class Generator(RecipeModule[ProcedureBatch]):
    """Writes an instruction for each step. A subclass brings `forward` and `generate`, or else `describe`.

    Args:
        beams: The width of the beam search. One is greedy search.
    """

    task = "generation"
    spec: ProcedureSpec
    label_smoothing = 0.0

    def __init__(self, spec: ProcedureSpec, beams: int = 1, **kwargs: Any) -> None:
        super().__init__(spec, **kwargs)
        if beams < 1:
            raise UserError("model.beams must be 1 or more.")
        self.beams = beams
        self.tokenizer = spec.built_tokenizer
        self.picture_width = spec.picture_width or 1  # a blind batch has no rows, of width 1

    def forward(self, batch: ProcedureBatch) -> Tensor:
        """(tokens, vocabulary): after each of `batch.tokens`, the logits of the next."""
        raise NotImplementedError

    def generate(self, batch: ProcedureBatch) -> list[list[int]]:
        """The tokens of each of the batch's steps."""
        raise NotImplementedError

    def describe(self, batch: ProcedureBatch) -> list[Step]:
        """Each step's `text`, and any structure: `needs`, and `ingredients` as indexes into the list as shown."""
        return [Step(text=self.tokenizer.decode(tokens)) for tokens in self.generate(batch)]

    def loss(self, batch: ProcedureBatch) -> Tensor:
        return F.cross_entropy(self(batch), batch.targets(), ignore_index=PAD, label_smoothing=self.label_smoothing)

    def loss_terms(self, batch: ProcedureBatch) -> int:
        return len(batch.tokens) - batch.steps

    def predict(self, batch: ProcedureBatch) -> list[Recipe]:
        described = iter(self.describe(batch))

        def filled(step: Step) -> Step:
            return step.model_copy(update=next(described).model_dump(include={"text", "ingredients", "needs"}))

        return [recipe.model_copy(update={"steps": [filled(step) for step in recipe.steps]}) for recipe in batch.shown]
