"""The base of the data modules that take whole videos, in which the times of steps are to be found."""

from pathlib import Path
from typing import Any

from lightning_gsir.datamodules.base import B
from lightning_gsir.datamodules.speech import SpeechData
from lightning_gsir.datasets.open import DEMO
from lightning_gsir.errors import UserError
from lightning_gsir.metrics.segments import spans
from lightning_gsir.schema import Recipe
from lightning_gsir.text.spoken import has_times


class TimelineData(SpeechData[B]):
    """Whole videos, as pictures, timed speech or both."""

    samples_by_rate = True

    def __init__(self, path: str | Path = DEMO, eval_batch_size: int = 8, **kwargs: Any) -> None:
        super().__init__(path, eval_batch_size=eval_batch_size, **kwargs)
        if self.finetune:
            raise UserError("This task takes whole videos, too many frames to fine-tune on. Drop data.finetune.")

    def lacks(self, recipe: Recipe, answers: bool) -> str | None:
        if self.hears and _is_cut_by_steps(recipe):
            raise UserError(
                f"{self.corpus.path}: the speech of '{recipe.id}' is cut by its true steps, which gives them away. "
                "To find steps, give all that is said with its own times, or pass --data.speech none."
            )
        if self.hears and not has_times(recipe.speech):
            return "times for its speech. Give timed transcripts, or pass --data.speech none"
        if self.sees and not (recipe.video or (recipe.features and recipe.features.fps)):
            return "a `video`, `features` with `fps`, or timed `speech`, in which to find steps"
        if not (self.sees or recipe.speech or recipe.duration):
            return "`speech` or a `duration`"
        return None

    def prepare(self, recipes: list[Recipe]) -> None:
        self.encode_speech(recipes)
        if self.sees:
            self.extract(timelines=recipes)

    def duration(self, recipe: Recipe) -> float:
        """The seconds of the recipe's timeline. Its steps never count: they are what is to be found."""
        if self.sees:
            return self.store.duration(recipe)
        return recipe.duration or max([1, *(line.end or 0 for line in recipe.speech)])


def _is_cut_by_steps(recipe: Recipe) -> bool:
    """Its lines name their steps, or have just the steps' times, as when one subtitle file gave both."""
    times = {(line.start, line.end) for line in recipe.speech}
    return any(line.step is not None for line in recipe.speech) or (len(times) > 1 and times <= {*spans(recipe.steps)})
