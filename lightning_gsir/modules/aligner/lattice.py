"""Every way to lay steps along a video in order, weighed exactly and in time proportional to steps times rows.

A step is left out, or has a first row, a key row and a last row. Rows between steps belong to none. The key row lets
one telling moment speak for a step however short it is, while the rows inside decide how far the step reaches.
"""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from lightning_gsir.schema import Step

_NEVER = -1e6  # not minus infinity, whose gradients are undefined
_LIKELY = 0.4  # a span takes the rows that are at least this likely, as a share of its likeliest row


class Potentials(NamedTuple):
    """Log weights, which add up over a way to lay the steps. All zeros favour nothing."""

    inside: Tensor  # (..., steps, rows), for a step that fills an even share of the video with such rows
    first: Tensor  # (..., steps, rows)
    key: Tensor  # (..., steps, rows)
    last: Tensor  # (..., steps, rows)
    left_out: Tensor  # (..., steps)


class Placement(NamedTuple):
    rows: range | None  # None for a step that is not shown
    confidence: float  # the probability that the middle row belongs to the step; or else that the step is not shown

    def as_step(self, row_seconds: float) -> Step:
        step = Step(confidence=round(self.confidence, 3))
        if self.rows:
            step.start, step.end = round(self.rows.start * row_seconds, 3), round(self.rows.stop * row_seconds, 3)
        return step


def log_total(potentials: Potentials) -> Tensor:
    """The log of the summed weight of all ways. On the CPU, since it is a long chain of small operations."""
    inside, first, key, last, left_out = (part.cpu().double() for part in potentials)
    steps, rows = key.shape[-2:]
    sums = pad((inside * steps / rows).cumsum(-1), (1, 0))
    # More rows give more ways to show a step. This takes that back, so that the frame rate plays no part.
    chance = 3 * math.log(3 * steps / rows)
    opening, closing = first - sums[..., :-1], last + sums[..., 1:] + chance
    before = torch.zeros(rows + 1, dtype=key.dtype)  # at each row: the ways to be done with the earlier steps by then
    by_step = zip(opening.unbind(-2), key.unbind(-2), closing.unbind(-2), left_out.unbind(-1), strict=True)
    for opens, keys, closes, skips in by_step:
        begun = (before[..., :-1] + opens).logcumsumexp(-1)
        ended = ((begun + keys).logcumsumexp(-1) + closes).logcumsumexp(-1)
        before = torch.logaddexp(before + skips[..., None], pad(ended, (1, 0), value=_NEVER))
    return before[..., -1]


def probabilities(potentials: Potentials) -> tuple[np.ndarray, np.ndarray]:
    """That each row belongs to each step, (steps, rows), and that each step is left out. They are the gradients."""
    with torch.inference_mode(False), torch.enable_grad():
        own = Potentials(*(part.detach().cpu().double().clone().requires_grad_() for part in potentials))
        inside, left_out = torch.autograd.grad(log_total(own), (own.inside, own.left_out))
    steps, rows = inside.shape
    return (inside * rows / steps).clamp(0, 1).numpy(), left_out.clamp(0, 1).numpy()


def place(potentials: Potentials) -> list[Placement]:
    """Each step that is more likely shown than not gets its likely rows, in order and without overlap."""
    within, left_out = probabilities(potentials)
    shown = np.flatnonzero(left_out <= 0.5)
    spans = _best_in_order(within[shown] / within[shown].max(1, keepdims=True) - _LIKELY)
    placements = [Placement(None, float(probability)) for probability in left_out]
    for step, rows in zip(shown, spans, strict=True):
        placements[step] = Placement(rows, float(within[step, rows[len(rows) // 2]]))
    return placements


def _best_in_order(gains: np.ndarray) -> list[range]:
    """A span of at least one row for each line of `gains`, such that the gains within the spans add up to most."""
    before, tables = np.zeros(gains.shape[1] + 1), []
    for sums in np.pad(gains.cumsum(1), ((0, 0), (1, 0))):
        opened = (before - sums)[:-1]
        closed = np.maximum.accumulate(opened) + sums[1:]
        before = np.append(-np.inf, np.maximum.accumulate(closed))
        tables.append((opened, closed))
    spans, limit = [], gains.shape[1]
    for opened, closed in reversed(tables):
        end = int(closed[:limit].argmax()) + 1
        limit = int(opened[:end].argmax())
        spans.append(range(limit, end))
    return spans[::-1]
