"""Giving each step its own picture, with no training."""

from scipy.optimize import linear_sum_assignment

from lightning_gsir.callbacks.matching import Assignment
from lightning_gsir.datamodules.step_pictures import StepPictureBatch
from lightning_gsir.modules.base import RecipeModule


class Matcher(RecipeModule[StepPictureBatch]):
    """The one-to-one assignment with the greatest total cosine between SigLIP's text and picture vectors."""

    task = "matching"
    gains_from_bf16 = False

    def predict(self, batch: StepPictureBatch) -> list[Assignment]:
        cosines = [(t @ p.T).float().cpu().numpy() for t, p in zip(batch.texts, batch.shuffled, strict=True)]
        return [Assignment(linear_sum_assignment(c, maximize=True)[1].tolist(), c.argmax(1).tolist()) for c in cosines]
