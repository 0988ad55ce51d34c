"""A recipe's sentences and its steps' pictures, shuffled, for matching one to the other."""

from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

import torch
from torch import Tensor

from lightning_gsir.datamodules.batch import Batch
from lightning_gsir.datamodules.pictures import PictureData
from lightning_gsir.datasets.open import DEMO
from lightning_gsir.errors import UserError
from lightning_gsir.features.siglip import SiglipEncoder
from lightning_gsir.schema import Picture, Recipe
from lightning_gsir.video.pictures import result_picture


@dataclass
class StepPictureBatch(Batch):
    sentences: list[list[str]]
    texts: list[Tensor]  # (steps, width) for each recipe
    shuffled: list[Tensor]  # (steps, width) pictures


class StepPictureData(PictureData[StepPictureBatch]):
    """Steps with their pictures, shuffled. A step's picture is its photo, or else the last moment of its clip."""

    def __init__(self, path: str | Path = DEMO, encoder: str = "siglip", **kwargs: Any) -> None:
        super().__init__(path, encoder=encoder, **kwargs)
        if self.finetune or encoder != "siglip":
            raise UserError("Matching needs --data.encoder siglip, which also reads text, and no data.finetune.")
        self.given.discard("encoder")  # it has no other
        self._reader = SiglipEncoder()

    def usable(self, recipe: Recipe) -> Recipe:
        """Only SigLIP's features can be compared with text."""
        return recipe.model_copy(update={"features": None})

    def lacks(self, recipe: Recipe, answers: bool) -> str | None:
        for index, step in enumerate(recipe.steps):
            if step.text is None or not (step.image or (recipe.video and step.end is not None)):
                return f"text and an `image`, or a video and times, for steps[{index}]"
        return None if recipe.steps else "steps"

    def make_spec(self) -> dict[str, Any]:
        return self.picture_spec()

    def prepare(self, recipes: list[Recipe]) -> None:
        self.extract((recipe, picture) for recipe in recipes for picture in self.shuffled(recipe))
        self._reader.encode_text([step.text or "" for recipe in recipes for step in recipe.steps])

    def shuffled(self, recipe: Recipe) -> list[Picture]:
        return Random(recipe.id).sample([result_picture(step) for step in recipe.steps], len(recipe.steps))

    def collate(self, recipes: list[Recipe], training: bool) -> StepPictureBatch:
        sentences = [[step.text or "" for step in recipe.steps] for recipe in recipes]
        return StepPictureBatch(
            sentences,
            texts=[torch.from_numpy(self._reader.encode_text(own)) for own in sentences],
            shuffled=[self.picture_rows(recipe, self.shuffled(recipe)) for recipe in recipes],
        )
