"""The base of the step finders. None is told how many steps a video has."""

from abc import abstractmethod

from torch import Tensor

from lightning_gsir.datamodules.segments import SegmentBatch, SegmentSpec
from lightning_gsir.metrics.segments import Span
from lightning_gsir.modules.base import RecipeModule


class Segmenter(RecipeModule[SegmentBatch]):
    """Finds the steps of a video. A subclass brings `find_steps`, and `loss` if it learns."""

    task = "step_finding"
    spec: SegmentSpec
    gains_from_bf16 = False  # its products are small, and running sums need the digits

    @abstractmethod
    def find_steps(self, timeline: Tensor, seconds: float) -> list[Span]:
        """Starts and ends in seconds, in order, from the (rows, width) features of a video that lasts `seconds`."""

    def predict(self, batch: SegmentBatch) -> list[list[Span]]:
        return list(map(self.find_steps, batch.timelines, batch.seconds))
