"""Giving each step its own picture, with no training."""

from lightning_gsir.callbacks.matching import Assignment
from lightning_gsir.datamodules.step_pictures import StepPictureBatch
from lightning_gsir.modules.aligner.unordered import one_to_one
from lightning_gsir.modules.base import RecipeModule


class Matcher(RecipeModule[StepPictureBatch]):
    """The aligner's unordered case, for photos: one to one, with the greatest total of SigLIP's cosines."""

    task = "matching"
    gains_from_bf16 = False

    def predict(self, batch: StepPictureBatch) -> list[Assignment]:
        cosines = [(t @ p.T).float().cpu().numpy() for t, p in zip(batch.texts, batch.shuffled, strict=True)]
        return [Assignment(one_to_one(c), c.argmax(1).tolist()) for c in cosines]
