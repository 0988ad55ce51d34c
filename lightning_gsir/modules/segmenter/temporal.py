"""Our trained step finder."""

import math
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from lightning_gsir import limits
from lightning_gsir.datamodules.segments import SegmentBatch, SegmentSpec
from lightning_gsir.errors import UserError
from lightning_gsir.metrics.segments import Span
from lightning_gsir.modules.base import Schedule
from lightning_gsir.modules.segmenter.base import Segmenter
from lightning_gsir.modules.segmenter.span_scorer import SpanScorer
from lightning_gsir.modules.segmenter.spans import (
    best_spans,
    in_seconds,
    resample,
)

_ROWS_A_STEP = 12  # a finer timeline is averaged down to this many rows in a median step
_TRAINING_SPANS = 768  # drawn from each video
_SCORED_AT_ONCE = 8192
_STRETCH = 0.3  # a training video is played up to e^0.3 times faster or slower


class TemporalSegmenter(Segmenter):
    """Predicts how well each span overlaps a true step, and keeps the best set of spans that do not overlap.

    Args:
        width: The number of channels of the temporal convolutions.
        layers: The number of convolutions. Each doubles the stretch of video that a row sees.
        dropout: The share of each convolution's channels that is dropped.
        threshold: The predicted quality, from 0 to 1, past which a span is worth keeping. Lower finds more steps.
    """

    def __init__(
        self,
        spec: SegmentSpec,
        width: int = 64,
        layers: int = 4,
        dropout: float = 0.1,
        threshold: float = 0.2,
        learning_rate: float = 3e-3,
        weight_decay: float = 0.05,
        warmup: float = 0.1,
        schedule: Schedule = "cosine",
        **kwargs: Any,
    ) -> None:
        super().__init__(
            spec, learning_rate=learning_rate, weight_decay=weight_decay, warmup=warmup, schedule=schedule, **kwargs
        )
        if not (0 < threshold < 1 and 1 <= layers <= 12):
            raise UserError("model.threshold must lie between 0 and 1, and model.layers be from 1 to 12.")
        self.network, self.threshold = SpanScorer(spec.picture_width, width, layers, dropout), threshold
        self.fps = min(spec.statistics.fps, _ROWS_A_STEP / spec.statistics.median_seconds)
        self.longest = math.ceil(math.exp(_STRETCH) * spec.statistics.long_seconds * self.fps)  # rows of a span

    def loss(self, batch: SegmentBatch) -> Tensor:
        return torch.stack(list(map(self._video_loss, batch.timelines, batch.seconds, batch.steps))).mean()

    def _video_loss(self, timeline: Tensor, seconds: float, steps: Tensor) -> Tensor:
        random = None if self.training else torch.Generator().manual_seed(0)
        rows = max(
            round(seconds * self.fps * math.exp(_STRETCH * (2 * torch.rand((), generator=random).item() - 1))), 1
        )
        video, steps = self.network(resample(timeline, rows)), steps * rows / seconds
        draws = torch.rand(2, _TRAINING_SPANS, generator=random).to(timeline.device)
        lengths = ((min(self.longest, rows) + 1) ** draws[0]).long().clamp(max=rows)  # each scale as often
        starts = (draws[1] * (rows - lengths + 1)).long().minimum(rows - lengths)
        logits = self.network.score(video, starts, starts + lengths)
        span_loss = F.binary_cross_entropy_with_logits(logits.float(), span_quality(starts, starts + lengths, steps))
        return 2 * span_loss + F.binary_cross_entropy_with_logits(video.marks.float(), _marks(rows, steps))

    def find_steps(self, timeline: Tensor, seconds: float) -> list[Span]:
        rows = max(round(seconds * self.fps), 1)
        video, longest = self.network(resample(timeline, rows)), min(self.longest, rows)
        ends, lengths = torch.cartesian_prod(torch.arange(1, rows + 1), torch.arange(1, longest + 1)).T.to(self.device)
        parts = zip((ends - lengths).clamp(min=0).split(_SCORED_AT_ONCE), ends.split(_SCORED_AT_ONCE), strict=True)
        quality = torch.cat([self.network.score(video, *part) for part in parts]).float().sigmoid()
        found = best_spans((quality - self.threshold).view(rows, longest).cpu().numpy(), gaps=True) or [(0, rows)]
        if len(found) > limits.STEPS:
            raise UserError(f"Found {len(found):,} steps, past the limit of {limits.STEPS:,}. Split the video.")
        return in_seconds(found, seconds / rows)


def span_quality(starts: Tensor, ends: Tensor, steps: Tensor) -> Tensor:
    """0 to 1 as the best intersection over union goes from 0.4 to 0.9, so two halves are worth less than a whole."""
    shared = (ends[:, None].minimum(steps[:, 1]) - starts[:, None].maximum(steps[:, 0])).clamp(min=0)
    overlap = shared / ((ends - starts)[:, None] + steps[:, 1] - steps[:, 0] - shared)
    return ((overlap.amax(1) - 0.4) / 0.5).clamp(0, 1)


def _marks(rows: int, steps: Tensor) -> Tensor:
    """(rows, 3): how near a row is to a step's start and to a step's end, and whether it is within a step."""
    row = torch.arange(rows, device=steps.device)[:, None]
    near = [(-(distance**2) / 2).exp().amax(1) for distance in (row - steps[:, 0], row + 1 - steps[:, 1])]
    return torch.stack([*near, ((steps[:, 0] <= row + 0.5) & (row + 0.5 < steps[:, 1])).any(1)], dim=1)
