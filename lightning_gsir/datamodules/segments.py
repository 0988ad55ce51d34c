"""Whole videos, with the times of their steps."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from lightning_gsir.datamodules.batch import Batch
from lightning_gsir.datamodules.spec import Spec, Statistics
from lightning_gsir.datamodules.speech import SpeechData
from lightning_gsir.datasets.open import DEMO
from lightning_gsir.datasets.step_classes import class_name, step_classes
from lightning_gsir.errors import UserError
from lightning_gsir.features.speech_rows import TIMELINE_WIDTH, SpeechRows, beside
from lightning_gsir.metrics.segments import spans
from lightning_gsir.schema import Recipe
from lightning_gsir.text.spoken import has_times
from lightning_gsir.video.rows import row_count

UNKNOWN_CLASS = -100  # which torch's losses leave out


class StepLengths(Statistics):
    fps: float
    mean_steps: float  # in a video
    median_seconds: float  # of a step
    long_seconds: float  # only one step in a hundred is longer


class SegmentSpec(Spec):
    statistics: StepLengths
    picture_width: int
    speech_axes: list[list[float]] = Field([], repr=False)  # see `SpeechRows.main_axes`
    classes: dict[str, str] = Field({}, repr=False)  # each one's name and text, where the steps have classes


@dataclass
class SegmentBatch(Batch):
    timelines: list[Tensor]  # (rows, width) for each video
    seconds: tuple[float, ...]  # that each timeline covers
    steps: list[Tensor]  # (steps, 2) starts and ends in seconds; in training only
    sentences: list[list[str | None]]  # of those steps
    classes: list[Tensor] = field(
        default_factory=list, kw_only=True
    )  # their places in `spec.classes`, or `UNKNOWN_CLASS`


class SegmentData(SpeechData[SegmentBatch]):
    """Whole videos with the times of their steps."""

    spec_type = SegmentSpec
    reads_text = False
    samples_by_rate = True

    def __init__(self, path: str | Path = DEMO, eval_batch_size: int = 8, **kwargs: Any) -> None:
        super().__init__(path, eval_batch_size=eval_batch_size, **kwargs)
        if self.finetune:
            raise UserError("A step finder takes whole videos, too many frames to fine-tune on. Drop data.finetune.")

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
        untimed = [index for index, step in enumerate(recipe.steps) if step.start is None or step.end is None]
        if answers and (untimed or not recipe.steps):
            return f"`start` and `end` for steps[{untimed[0] if untimed else 0}]"
        return None

    def make_spec(self) -> dict[str, Any]:
        train = self.splits["train"]
        lengths = [end - start for recipe in train for start, end in spans(recipe.steps)]
        if not np.median(lengths):
            raise UserError(f"{self.corpus.path}: most training steps end as they start. Give each step its `end`.")
        if not (self.sees or self.speech_rows):
            raise UserError(f"{self.corpus.path} has only speech, which a step finder reads by a data.speech_encoder.")
        return {
            "fps": self.fps,
            **self.picture_spec(),
            "mean_steps": len(lengths) / len(train),
            "median_seconds": float(np.median(lengths)),
            "long_seconds": float(np.percentile(lengths, 99)),
            "classes": step_classes(train),
        }

    def extend_spec(self, spec: SegmentSpec) -> dict[str, Any]:
        own = step_classes(self.splits["train"])
        return {"classes": spec.classes | own if own else {}}

    def speech_spec(self, rows: SpeechRows) -> dict[str, Any]:
        return {"speech_width": TIMELINE_WIDTH, "speech_axes": rows.main_axes(self.splits["train"])}

    def prepare(self, recipes: list[Recipe]) -> None:
        self.encode_speech(recipes)
        if self.sees:
            self.extract(timelines=recipes)

    def duration(self, recipe: Recipe) -> float:
        """The seconds of the recipe's timeline. Its steps never count: they are what is to be found."""
        if self.sees:
            return self.store.duration(recipe)
        return recipe.duration or max([1, *(line.end or 0 for line in recipe.speech)])

    def _timeline(self, recipe: Recipe) -> tuple[np.ndarray, float]:
        if not self.speech_rows:
            return self.store.timeline(recipe)
        seen, fps = self.store.timeline(recipe) if self.sees else (None, self.spec.statistics.fps)
        rows = row_count(self.duration(recipe), fps) if seen is None else len(seen)
        heard = self.speech_rows.timeline(recipe, rows, fps, self.spec.speech_axes)
        return heard if seen is None else beside(seen, heard), fps

    def collate(self, recipes: list[Recipe], training: bool) -> SegmentBatch:
        timelines = [self._timeline(recipe) for recipe in recipes]
        places = {name: place for place, name in enumerate(self.spec.classes)}
        classes = ([places.get(class_name(step), UNKNOWN_CLASS) for step in recipe.steps] for recipe in recipes)
        return SegmentBatch(
            timelines=[torch.from_numpy(rows) for rows, _ in timelines],
            seconds=tuple(len(rows) / fps for rows, fps in timelines),
            steps=[torch.tensor(spans(recipe.steps)) for recipe in recipes if training],
            sentences=[[step.text for step in recipe.steps] for recipe in recipes if training],
            classes=[*map(torch.tensor, classes)] if training else [],
            step_extra=() if training else tuple([] for _ in recipes),  # it would tell the number of steps
        )


def _is_cut_by_steps(recipe: Recipe) -> bool:
    """Its lines name their steps, or have just the steps' times, as when one subtitle file gave both."""
    times = {(line.start, line.end) for line in recipe.speech}
    return any(line.step is not None for line in recipe.speech) or (len(times) > 1 and times <= {*spans(recipe.steps)})
