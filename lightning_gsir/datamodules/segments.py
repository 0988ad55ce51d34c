"""Whole videos, with the times of their steps."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from lightning_gsir.datamodules.batch import Batch
from lightning_gsir.datamodules.pictures import PictureData
from lightning_gsir.datamodules.spec import Spec, Statistics
from lightning_gsir.datasets.open import DEMO
from lightning_gsir.errors import UserError
from lightning_gsir.metrics.segments import spans
from lightning_gsir.schema import Recipe


class StepLengths(Statistics):
    fps: float
    mean_steps: float  # in a video
    median_seconds: float  # of a step
    long_seconds: float  # only one step in a hundred is longer


class SegmentSpec(Spec):
    statistics: StepLengths
    picture_width: int


@dataclass
class SegmentBatch(Batch):
    timelines: list[Tensor]  # (rows, width) for each video
    seconds: tuple[float, ...]  # that each timeline covers
    steps: list[Tensor]  # (steps, 2) starts and ends in seconds; in training only
    sentences: list[list[str | None]]  # of those steps


class SegmentData(PictureData[SegmentBatch]):
    """Whole videos with the times of their steps."""

    spec_type = SegmentSpec
    reads_text = False
    samples_by_rate = True

    def __init__(self, path: str | Path = DEMO, eval_batch_size: int = 8, **kwargs: Any) -> None:
        super().__init__(path, eval_batch_size=eval_batch_size, **kwargs)
        if self.finetune:
            raise UserError("A step finder takes whole videos, too many frames to fine-tune on. Drop data.finetune.")

    def lacks(self, recipe: Recipe, answers: bool) -> str | None:
        if not (recipe.video or (recipe.features and recipe.features.fps)):
            return "a `video`, or `features` with `fps`, in which to find steps"
        untimed = [index for index, step in enumerate(recipe.steps) if step.start is None or step.end is None]
        if answers and (untimed or not recipe.steps):
            return f"`start` and `end` for steps[{untimed[0] if untimed else 0}]"
        return None

    def make_spec(self) -> dict[str, Any]:
        train = self.splits["train"]
        lengths = [end - start for recipe in train for start, end in spans(recipe.steps)]
        if not np.median(lengths):
            raise UserError(f"{self.corpus.path}: most training steps end as they start. Give each step its `end`.")
        return self.picture_spec() | {
            "mean_steps": len(lengths) / len(train),
            "median_seconds": float(np.median(lengths)),
            "long_seconds": float(np.percentile(lengths, 99)),
        }

    def prepare(self, recipes: list[Recipe]) -> None:
        self.extract(timelines=recipes)

    def collate(self, recipes: list[Recipe], training: bool) -> SegmentBatch:
        timelines = [self.store.timeline(recipe) for recipe in recipes]
        return SegmentBatch(
            timelines=[torch.from_numpy(rows) for rows, _ in timelines],
            seconds=tuple(len(rows) / fps for rows, fps in timelines),
            steps=[torch.tensor(spans(recipe.steps)) for recipe in recipes if training],
            sentences=[[step.text for step in recipe.steps] for recipe in recipes if training],
            step_extra=() if training else tuple([] for _ in recipes),  # it would tell the number of steps
        )
