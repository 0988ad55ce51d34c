"""The baseline that people try first: ask a pretrained vision-language model about each step."""

from typing import Any

from lightning_gsir.datamodules.procedure import ProcedureBatch, ProcedureSpec
from lightning_gsir.errors import UserError
from lightning_gsir.modules.generator.base import Generator
from lightning_gsir.modules.generator.step_writer import PICTURE_SIDE, StepWriter
from lightning_gsir.schema import Step
from lightning_gsir.video.pictures import read_steps

DEFAULT_MODEL = "HuggingFaceTB/SmolVLM-256M-Instruct"


class VisionLanguage(Generator):
    """Prompts a pretrained model with each step's own pictures and the ingredient list. Nothing is trained.

    Args:
        pretrained: An image-text-to-text chat model on the Hugging Face Hub, or its folder.
        frames: How many frames of a clip it is shown.
    """

    def __init__(self, spec: ProcedureSpec, pretrained: str = DEFAULT_MODEL, frames: int = 1, **kwargs: Any) -> None:
        super().__init__(spec, **kwargs)
        if not 1 <= frames <= 32 or self.beams > 1:
            raise UserError("model.frames must be from 1 to 32, and model.beams 1: this model decodes greedily.")
        self.writer, self.frames = StepWriter(pretrained), frames

    def describe(self, batch: ProcedureBatch) -> list[Step]:
        steps = []
        for recipe in batch.shown:
            blind = not len(batch.pictures)
            pictures = [[] for _ in recipe.steps] if blind else read_steps(recipe, self.frames, PICTURE_SIDE)
            steps += [Step(text=text) for text in self.writer.write(pictures, recipe.ingredients, self.device)]
        return steps
