"""The step finder that needs no training."""

from typing import Any

from torch import Tensor

from lightning_gsir.datamodules.segments import SegmentSpec
from lightning_gsir.metrics.segments import Span
from lightning_gsir.modules.segmenter.base import Segmenter
from lightning_gsir.modules.segmenter.spans import PENALTY, SHORTEST_SECONDS, change_points


class ChangePoints(Segmenter):
    """Cuts a video where its features change, with no training.

    Args:
        penalty: The share of the video's variance that one more step must explain. Lower finds more steps.
        shortest: The shortest step, in seconds.
    """

    def __init__(
        self, spec: SegmentSpec, penalty: float = PENALTY, shortest: float = SHORTEST_SECONDS, **kwargs: Any
    ) -> None:
        super().__init__(spec, **kwargs)
        self.penalty, self.shortest = penalty, shortest

    def find_steps(self, timeline: Tensor, seconds: float) -> list[Span]:
        content = timeline[:, : timeline.shape[1] - self.spec.cue_width]  # what the cues mean must be learnt
        return change_points(content.cpu(), seconds, self.penalty, self.shortest)
