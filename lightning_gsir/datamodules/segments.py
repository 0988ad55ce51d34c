"""Whole videos, with the times of their steps."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from lightning_gsir.datamodules.batch import Batch
from lightning_gsir.datamodules.spec import Spec, Statistics
from lightning_gsir.datamodules.timelines import TimelineData
from lightning_gsir.datasets.step_classes import class_name, step_classes
from lightning_gsir.errors import UserError
from lightning_gsir.features.speech_cues import CUE_WIDTH
from lightning_gsir.features.speech_rows import TIMELINE_WIDTH, SpeechRows, beside
from lightning_gsir.metrics.segments import spans
from lightning_gsir.schema import Recipe
from lightning_gsir.video.rows import row_count

UNKNOWN_CLASS = -100  # which torch's losses leave out


class StepLengths(Statistics):
    fps: float
    mean_steps: float  # in a video
    median_seconds: float  # of a step
    long_seconds: float  # only one step in a hundred is longer
    have_classes: bool = False  # if not, the spec's classes are those of the run that this one started from


class SegmentSpec(Spec):
    statistics: StepLengths
    picture_width: int
    speech_axes: list[list[float]] = Field([], repr=False)  # see `SpeechRows.main_axes`
    cue_width: int = 0  # so many of the speech's columns, the last ones, are `speech_cues`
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


class SegmentData(TimelineData[SegmentBatch]):
    """Whole videos with the times of their steps."""

    spec_type = SegmentSpec
    reads_text = False

    def lacks(self, recipe: Recipe, answers: bool) -> str | None:
        if lacking := super().lacks(recipe, answers):
            return lacking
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
        classes = step_classes(train)
        return {
            "fps": self.fps,
            **self.picture_spec(),
            "mean_steps": len(lengths) / len(train),
            "median_seconds": float(np.median(lengths)),
            "long_seconds": float(np.percentile(lengths, 99)),
            "have_classes": bool(classes),
            "classes": classes,
        }

    def extend_spec(self, spec: SegmentSpec) -> dict[str, Any]:
        return {"classes": spec.classes | step_classes(self.splits["train"])}

    def speech_spec(self, rows: SpeechRows) -> dict[str, Any]:
        axes = rows.main_axes(self.splits["train"])
        return {"speech_width": TIMELINE_WIDTH + CUE_WIDTH, "cue_width": CUE_WIDTH, "speech_axes": axes}

    def _timeline(self, recipe: Recipe) -> tuple[np.ndarray, float]:
        if not self.speech_rows:
            return self.store.timeline(recipe)
        seen, fps = self.store.timeline(recipe) if self.sees else (None, self.spec.statistics.fps)
        rows = row_count(self.duration(recipe), fps) if seen is None else len(seen)
        heard = self.speech_rows.timeline(recipe, rows, fps, self.spec.speech_axes)
        content = heard if seen is None else beside(seen, heard)
        return np.hstack([content, self.speech_rows.cues(recipe, rows, fps)]), fps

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
