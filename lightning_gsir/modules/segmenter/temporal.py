"""Our trained step finder."""

import math
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from lightning_gsir.datamodules.segments import SegmentBatch, SegmentSpec
from lightning_gsir.errors import UserError
from lightning_gsir.metrics.segments import Span
from lightning_gsir.modules.base import Schedule
from lightning_gsir.modules.segmenter.base import NamedSpan, Segmenter
from lightning_gsir.modules.segmenter.namer import Namer
from lightning_gsir.modules.segmenter.rows import random_speed, with_mistakes
from lightning_gsir.modules.segmenter.span_scorer import SpanScorer
from lightning_gsir.modules.segmenter.spans import best_spans, in_seconds, resample

# The width, the threshold, and the rows of a median step, to which a finer timeline is averaged down.
# Speech alone tells less of a step's times than pictures do, so fewer weights suffice and no span is ever sure.
_WITH_PICTURES, _FROM_SPEECH = (64, 0.2, 12), (32, 0.14, 7)
_TRAINING_SPANS = 768  # drawn from each video
_SCORED_AT_ONCE = 8192
_STRETCH = 0.3  # a training video is played up to e^0.3 times faster or slower
_SPANS_SHARE_OF_NOISE = 0.5


class TemporalSegmenter(Segmenter):
    """Predicts how well each span overlaps a true step, and keeps the best set of spans that do not overlap.

    Where steps have classes, it chooses the spans and their classes together.

    Args:
        width: Channels of the convolutions. By default 64, or 32 from speech alone.
        layers: Dilated convolutions; each doubles how far the network sees.
        dropout: The share of each convolution's channels that is dropped.
        threshold: The predicted quality, from 0 to 1, past which a span is worth keeping. Lower finds more steps.
            By default 0.2, or 0.14 from speech alone.
        names: Name the steps, if they have classes.
        noise: The strength of the lasting noise under which it learns to name steps.
        order: How much a class counts for following the steps before it, beside how it looks.
    """

    def __init__(
        self,
        spec: SegmentSpec,
        width: int | None = None,
        layers: int = 4,
        dropout: float = 0.1,
        threshold: float | None = None,
        learning_rate: float = 3e-3,
        weight_decay: float = 0.05,
        warmup: float = 0.1,
        schedule: Schedule = "cosine",
        names: bool = True,
        noise: float = 1.0,
        order: float = 1.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(
            spec, learning_rate=learning_rate, weight_decay=weight_decay, warmup=warmup, schedule=schedule, **kwargs
        )
        usual_width, usual_threshold, rows_a_step = _WITH_PICTURES if spec.sees else _FROM_SPEECH
        width, self.threshold = width or usual_width, usual_threshold if threshold is None else threshold
        if not (0 < self.threshold < 1 and 1 <= layers <= 12):
            raise UserError("model.threshold must lie between 0 and 1, and model.layers be from 1 to 12.")
        if min(noise, order) < 0:
            raise UserError("model.noise and model.order must be 0 or more.")
        self.network = SpanScorer(spec.picture_width, width, layers, dropout, spec.cue_width)
        self.fps = min(spec.statistics.fps, rows_a_step / spec.statistics.median_seconds)
        self.longest = math.ceil(math.exp(_STRETCH) * spec.statistics.long_seconds * self.fps)  # rows of a span
        self.names_steps, self.noise = names and spec.statistics.have_classes, noise
        self.namer = Namer(spec, width, layers, dropout, order) if names and spec.classes else None
        if self.namer:
            self.namer.requires_grad_(self.names_steps)

    def loss(self, batch: SegmentBatch) -> Tensor:
        videos = zip(batch.timelines, batch.seconds, batch.steps, batch.classes, strict=True)
        return torch.stack([self._video_loss(*video) for video in videos]).mean()

    def _video_loss(self, timeline: Tensor, seconds: float, steps: Tensor, classes: Tensor) -> Tensor:
        random = None if self.training else torch.Generator().manual_seed(0)
        rows = max(round(seconds * self.fps * random_speed(_STRETCH, random)), 1)
        timeline, in_rows = resample(timeline, rows), steps * rows / seconds
        if not (self.namer and self.names_steps):
            return self._span_loss(timeline, in_rows, random)
        noisy = with_mistakes(timeline, in_rows, self.noise) if self.training else timeline
        naming = self.namer.loss(noisy, in_rows, classes, steps[:, 1] - steps[:, 0])
        return naming + self._span_loss(timeline.lerp(noisy, _SPANS_SHARE_OF_NOISE), in_rows, random)

    def _span_loss(self, timeline: Tensor, steps: Tensor, random: torch.Generator | None) -> Tensor:
        video, rows = self.network(timeline), len(timeline)
        draws = torch.rand(2, _TRAINING_SPANS, generator=random).to(timeline.device)
        lengths = ((min(self.longest, rows) + 1) ** draws[0]).long().clamp(max=rows)  # each scale as often
        starts = (draws[1] * (rows - lengths + 1)).long().minimum(rows - lengths)
        logits = self.network.score(video, starts, starts + lengths)
        span_loss = F.binary_cross_entropy_with_logits(logits.float(), span_quality(starts, starts + lengths, steps))
        return 2 * span_loss + F.binary_cross_entropy_with_logits(video.marks.float(), _marks(rows, steps))

    def find_steps(self, timeline: Tensor, seconds: float) -> list[Span]:
        if self.names_steps:
            return [(step.start, step.end) for step in self.name_steps(timeline, seconds)]
        rows = max(round(seconds * self.fps), 1)
        found = best_spans(self._span_gains(resample(timeline, rows)).cpu().numpy(), gaps=True)
        return in_seconds(found or [(0, rows)], seconds / rows)

    def name_steps(self, timeline: Tensor, seconds: float) -> list[NamedSpan]:
        if not (self.namer and self.names_steps):
            raise UserError("This model names no steps: it was trained without classes, or with model.names false.")
        timeline = resample(timeline, max(round(seconds * self.fps), 1))
        row_seconds = seconds / len(timeline)
        found = self.namer.choose(timeline, self._span_gains(timeline), row_seconds)
        return [NamedSpan(start * row_seconds, end * row_seconds, own) for start, end, own in found]

    def _span_gains(self, timeline: Tensor) -> Tensor:
        """(rows, longest), as `best_spans` takes them."""
        video, rows, longest = self.network(timeline), len(timeline), min(self.longest, len(timeline))
        ends, lengths = torch.cartesian_prod(torch.arange(1, rows + 1), torch.arange(1, longest + 1)).T.to(self.device)
        parts = zip((ends - lengths).clamp(min=0).split(_SCORED_AT_ONCE), ends.split(_SCORED_AT_ONCE), strict=True)
        quality = torch.cat([self.network.score(video, *part) for part in parts]).float().sigmoid()
        return (quality - self.threshold).view(rows, longest)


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
