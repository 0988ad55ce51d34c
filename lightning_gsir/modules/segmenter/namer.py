"""What tells a step's class: how its rows look, how long it lasts, and which steps came before it."""

from copy import deepcopy
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lightning_gsir.datamodules.segments import UNKNOWN_CLASS, SegmentSpec
from lightning_gsir.modules.segmenter.named_spans import OrderGains, best_named_spans
from lightning_gsir.modules.segmenter.rows import centre, classes_of_rows
from lightning_gsir.modules.segmenter.span_scorer import DilatedConvolutions, drop_channels

_ORDER_WIDTH, _ORDER_DROPOUT, _SMOOTHING = 32, 0.3, 0.05
# Beside a step's log probabilities: the weight of its span's quality and of each row that it covers, and its own cost.
_SPAN_WEIGHT, _COVER_WEIGHT, _STEP_COST = 10, 0.3, 0.5
_LEAST_LOOK = -7  # so that no single row rules a class out
_REMEMBERED_ORDERS = 4096
_PACE = 10  # Adam moves every weight at one rate, and the few that are logits themselves must go further


class RowClassifier(nn.Module):
    def __init__(self, picture_width: int, width: int, layers: int, dropout: float, classes: int) -> None:
        super().__init__()
        self.project, self.lateness = nn.Linear(picture_width, width), nn.Linear(3, width, bias=False)
        self.context, self.classify = DilatedConvolutions(width, layers, dropout), nn.Linear(width, 1 + classes)

    def forward(self, timeline: Tensor) -> Tensor:
        """(T, 1 + classes) log probabilities, of the background and then of each class."""
        late = torch.linspace(-1, 1, len(timeline), device=timeline.device)[:, None]
        rows = self.project(drop_channels(centre(timeline), 0.2, self.training))
        rows = rows + self.lateness(torch.cat([late, late**2, late**3], dim=1))
        return self.classify(self.context(rows)).float().log_softmax(1)


class StepOrder(nn.Module):
    """Predicts a class from the one before it and from all that are done: salt is added once, and serving is last."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.after = nn.Parameter(0.1 * torch.randn(1 + classes, _ORDER_WIDTH))  # the first row is the video's start
        self.given = nn.Parameter(torch.zeros(classes, _ORDER_WIDTH))
        self.next = nn.Parameter(0.1 * torch.randn(classes, _ORDER_WIDTH))
        self.own = nn.Parameter(torch.zeros(classes, 2))  # how common a class is, and how often it is done again
        self.again = nn.Parameter(torch.zeros(()))

    def forward(self, last: Tensor, done: Tensor) -> Tensor:
        """(N, classes) log probabilities, from (N) last classes, -1 for none, and (N, classes) ones for those done."""
        state = self.after[last + 1] + done @ self.given / done.sum(1, keepdim=True).clamp(min=1).sqrt()
        logits = F.dropout(state, _ORDER_DROPOUT, self.training) @ self.next.T / 2
        logits = logits + self.own[:, 0] / 2 + done * (self.again + self.own[:, 1] / 2)
        return (_PACE * logits).float().log_softmax(1)

    def loss(self, classes: Tensor) -> Tensor:
        """Of one video's steps, in order."""
        each = (classes[:, None] == torch.arange(len(self.next), device=classes.device)).float()
        last, done = F.pad(classes[:-1].clamp(min=-1), (1, 0), value=-1), (each.cumsum(0) - each).clamp(max=1)
        odds = self(last, done)
        return _mean_loss(odds.lerp(odds.mean(1, keepdim=True), _SMOOTHING), classes)


class StepDuration(nn.Module):
    """A log-normal length for each class."""

    def __init__(self, classes: int, usual_seconds: float) -> None:
        super().__init__()
        self.usual_seconds = usual_seconds
        self.means, self.log_spread = nn.Parameter(torch.zeros(classes)), nn.Parameter(torch.zeros(()))

    def forward(self, seconds: Tensor) -> Tensor:
        """(N, classes) log densities, but for a constant."""
        off = (seconds / self.usual_seconds).clamp(min=0.01).log()[:, None] - _PACE * self.means
        return -(off / self.log_spread.exp()).square() / 2 - self.log_spread

    def usual(self) -> Tensor:
        """The mean of those over true steps."""
        return -0.5 - self.log_spread


class Namer(nn.Module):
    """Weighs the three together with the quality of each span."""

    def __init__(self, spec: SegmentSpec, width: int, layers: int, dropout: float, order_weight: float) -> None:
        super().__init__()
        self.rows = RowClassifier(spec.picture_width, width, layers, dropout, len(spec.classes))
        self.order, self.order_weight = StepOrder(len(spec.classes)), order_weight
        self.duration = StepDuration(len(spec.classes), spec.statistics.median_seconds)

    def loss(self, timeline: Tensor, steps: Tensor, classes: Tensor, seconds: Tensor) -> Tensor:
        """`steps` are in rows, and `seconds` says how long each lasts."""
        wanted, in_order = classes_of_rows(len(timeline), steps, classes), steps[:, 0].argsort(stable=True)
        looks = _mean_loss(self.rows(timeline), wanted)
        return looks + _mean_loss(self.duration(seconds), classes) + self.order.loss(classes[in_order])

    @torch.no_grad()
    def choose(self, timeline: Tensor, span_gains: Tensor, row_seconds: float) -> list[tuple[int, int, int]]:
        """The start, end and class of each step, given the (rows, longest) gains of spans whatever their class."""
        looks = self.rows(timeline)
        seconds = row_seconds * torch.arange(1, span_gains.shape[1] + 1, device=timeline.device)
        of_rows = (
            looks[:, 1:].exp() - looks[:, :1].exp(),  # the chance that a row gains by this class over the background
            (looks[:, 1:] - looks[:, 1:].amax(1, keepdim=True)).clamp(min=_LEAST_LOOK),
        )
        covered, alike = (F.pad(own.cumsum(0), (0, 0, 1, 0)).cpu().numpy() for own in of_rows)
        spans = (_SPAN_WEIGHT * span_gains - _STEP_COST).cpu().numpy()
        durations = (self.duration(seconds) - self.duration.usual()).cpu().numpy()

        def gains(end: int) -> np.ndarray:
            lengths = np.arange(1, min(end, len(durations)) + 1)
            starts = end - lengths
            of_looks = (
                _COVER_WEIGHT * (covered[end] - covered[starts]) + (alike[end] - alike[starts]) / lengths[:, None]
            )
            return of_looks + spans[end - 1, : len(lengths), None] + durations[: len(lengths)]

        whole = [(0, len(looks), int(looks[:, 1:].mean(0).argmax()))]
        return best_named_spans(len(looks), gains, self._order_gains()) or whole

    def _order_gains(self) -> OrderGains:
        """Relative to a class of usual likelihood, or else the more classes there are, the fewer steps were found."""
        order = deepcopy(self.order).cpu()  # the search asks thousands of small questions

        @lru_cache(_REMEMBERED_ORDERS)
        def gains(last: int, done: frozenset[int]) -> np.ndarray:
            marks = np.zeros((1, len(order.next)), np.float32)
            marks[0, list(done)] = 1
            odds = order(torch.tensor([last]), torch.from_numpy(marks))[0].numpy()
            return self.order_weight * (odds - np.exp(odds) @ odds)

        return gains


def _mean_loss(log_probabilities: Tensor, classes: Tensor) -> Tensor:
    """Zero, not undefined, where no class is known."""
    return F.nll_loss(log_probabilities, classes, ignore_index=UNKNOWN_CLASS, reduction="none").mean()
