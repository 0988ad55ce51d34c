"""The base of the step finders. None is told how many steps a video has."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

from torch import Tensor

from lightning_gsir import limits
from lightning_gsir.datamodules.segments import SegmentBatch, SegmentSpec
from lightning_gsir.errors import UserError
from lightning_gsir.metrics.segments import Span
from lightning_gsir.modules.base import RecipeModule


class NamedSpan(NamedTuple):
    start: float
    end: float
    step_class: int  # its place in `spec.classes`


class Segmenter(RecipeModule[SegmentBatch]):
    """Finds the steps of a video. A subclass brings `find_steps`, and `loss` if it learns.

    One that also tells each step's class sets `names_steps`, and brings `name_steps`.
    """

    task = "step_finding"
    spec: SegmentSpec
    gains_from_bf16 = False  # its products are small, and running sums need the digits
    names_steps = False

    @abstractmethod
    def find_steps(self, timeline: Tensor, seconds: float) -> list[Span]:
        """Starts and ends in seconds, in order, from the (rows, width) features of a video that lasts `seconds`."""

    def name_steps(self, timeline: Tensor, seconds: float) -> list[NamedSpan]:
        """As `find_steps`, with the class of each."""
        raise NotImplementedError

    @property
    def monitor(self) -> str:
        return "val/f1_50" if self.names_steps else super().monitor

    def predict(self, batch: SegmentBatch) -> Sequence[Sequence[Span | NamedSpan]]:
        finder = self.name_steps if self.names_steps else self.find_steps
        found = [finder(*video) for video in zip(batch.timelines, batch.seconds, strict=True)]
        if (most := max(map(len, found))) > limits.STEPS and not (self._trainer and self.trainer.state.fn == "fit"):
            raise UserError(f"Found {most:,} steps, past the limit of {limits.STEPS:,}. Split the video.")
        return found
