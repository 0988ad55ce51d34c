"""MS-TCN (Abu Farha and Gall, CVPR 2019), the usual baseline of action segmentation, written from its paper."""

from itertools import groupby
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lightning_gsir.datamodules.segments import UNKNOWN_CLASS, SegmentBatch, SegmentSpec
from lightning_gsir.errors import UserError
from lightning_gsir.metrics.segments import Span
from lightning_gsir.modules.segmenter.base import NamedSpan, Segmenter
from lightning_gsir.modules.segmenter.convolution import RowConvolution
from lightning_gsir.modules.segmenter.rows import centre, classes_of_rows, with_mistakes
from lightning_gsir.modules.segmenter.spans import resample

_LARGEST_JUMP = 4  # the paper's τ: a larger change of a log probability is a boundary, and is not smoothed


class _Stage(nn.Module):
    """Dilated residual layers, each reaching twice as far as the one before."""

    def __init__(self, inputs: int, width: int, classes: int, layers: int, dropout: float) -> None:
        super().__init__()
        self.enter, self.leave = nn.Linear(inputs, width), nn.Linear(width, classes)
        self.layers = nn.ModuleList(
            nn.Sequential(RowConvolution(width, 2**i), nn.ReLU(), nn.Linear(width, width), nn.Dropout(dropout))
            for i in range(layers)
        )

    def forward(self, rows: Tensor) -> Tensor:
        rows = self.enter(rows)
        for layer in self.layers:
            rows = rows + layer(rows)
        return self.leave(rows)


class MsTcn(Segmenter):
    """Gives every row a class, and refines the classes in further stages. The defaults are the paper's.

    Where steps have no classes, it tells only steps from background.

    Args:
        stages: The first reads the features, and each other one the probabilities of the stage before.
        layers: Dilated layers of each stage.
        width: Their channels.
        dropout: After each layer.
        smoothing: The weight of the loss on changes between neighbouring rows.
        fps: If set, a finer timeline is averaged down to so many rows a second.
        centre: Subtract each video's mean and scale it, as `segmenter` does. Not in the paper.
        noise: The strength of the lasting noise that `segmenter` trains with. Not in the paper.
    """

    gains_from_cpu_kernels = True  # torch's own dropout takes as long as the layers

    def __init__(
        self,
        spec: SegmentSpec,
        stages: int = 4,
        layers: int = 10,
        width: int = 64,
        dropout: float = 0.5,
        smoothing: float = 0.15,
        fps: float | None = None,
        centre: bool = False,
        noise: float = 0.0,
        learning_rate: float = 5e-4,
        weight_decay: float = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(spec, learning_rate=learning_rate, weight_decay=weight_decay, **kwargs)
        if not (min(stages, width) >= 1 and 1 <= layers <= 16 and (fps is None or fps > 0)):
            raise UserError("model.stages, model.width and model.fps must be above 0, and model.layers from 1 to 16.")
        classes = 1 + max(len(spec.classes), 1)
        inputs = [spec.picture_width, *[classes] * (stages - 1)]
        self.stages = nn.ModuleList(_Stage(size, width, classes, layers, dropout) for size in inputs)
        self.smoothing, self.centres, self.noise = smoothing, centre, noise
        self.fps = min(fps or spec.statistics.fps, spec.statistics.fps)
        self.names_steps = spec.statistics.have_classes

    def forward(self, timeline: Tensor) -> Tensor:
        """(stages, classes, T) log probabilities from (T, width). Class 0 is the background."""
        rows, outputs = centre(timeline) if self.centres else timeline, []
        for stage in self.stages:
            outputs.append(stage(rows).float().log_softmax(1))
            rows = outputs[-1].exp()
        return torch.stack(outputs).transpose(1, 2)

    def loss(self, batch: SegmentBatch) -> Tensor:
        videos = zip(batch.timelines, batch.seconds, batch.steps, batch.classes, strict=True)
        return torch.stack([self._video_loss(*video) for video in videos]).mean()

    def _video_loss(self, timeline: Tensor, seconds: float, steps: Tensor, classes: Tensor) -> Tensor:
        timeline = self._at_own_rate(timeline, seconds)
        rows, steps = len(timeline), steps * len(timeline) / seconds
        outputs = self(with_mistakes(timeline, steps, self.noise) if self.training and self.noise else timeline)
        wanted = classes_of_rows(rows, steps, classes if self.names_steps else torch.zeros_like(classes))
        wrong = F.nll_loss(outputs, wanted.expand(len(outputs), -1), ignore_index=UNKNOWN_CLASS, reduction="none")
        jumps = (outputs[..., 1:] - outputs[..., :-1].detach()).square().clamp(max=_LARGEST_JUMP**2)
        return (wrong.sum() + self.smoothing * jumps.mean(1).sum()) / rows

    def name_steps(self, timeline: Tensor, seconds: float) -> list[NamedSpan]:
        classes = self(self._at_own_rate(timeline, seconds))[-1].argmax(0).tolist()
        runs = ((own, list(rows)) for own, rows in groupby(range(len(classes)), key=classes.__getitem__))
        row_seconds = seconds / len(classes)
        return [NamedSpan(rows[0] * row_seconds, (rows[-1] + 1) * row_seconds, own - 1) for own, rows in runs if own]

    def find_steps(self, timeline: Tensor, seconds: float) -> list[Span]:
        return [(step.start, step.end) for step in self.name_steps(timeline, seconds)]

    def _at_own_rate(self, timeline: Tensor, seconds: float) -> Tensor:
        return resample(timeline, max(round(seconds * self.fps), 1))
