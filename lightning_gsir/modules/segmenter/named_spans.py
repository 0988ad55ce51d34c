"""Choosing spans and their classes together, by a beam search over the rows."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

_BEAM = 20

ClassGains = Callable[[int], np.ndarray]
"""From a row to the (lengths, classes) gains of the spans that end just before it. The shortest comes first."""
OrderGains = Callable[[int, frozenset[int]], np.ndarray]
"""From the last class, -1 for none, and all that are done, to the gain of each class that may come next."""


class _Path(NamedTuple):
    """Spans up to some row, as the last of them and the path before it."""

    gain: float
    start: int
    end: int
    step_class: int
    done: frozenset[int]
    before: "_Path | None"


def best_named_spans(rows: int, span_gains: ClassGains, order_gains: OrderGains) -> list[tuple[int, int, int]]:
    """The start, end and class of spans that do not overlap, with the greatest total gain. Gaps gain nothing.

    Of the paths that end in one class only the best goes on. So the search is exact where the order depends only on
    the last class, and there are fewer classes than the beam holds.
    """
    beam = [_Path(0.0, 0, 0, -1, frozenset(), None)]
    classes = len(order_gains(-1, frozenset()))
    entries = np.zeros((rows, classes), np.float32)  # the best gain with which a span of each class can start there
    sources = np.zeros((rows, classes), np.uint8)  # and the place in that row's beam of the path that has it
    beams = []
    for end in range(1, rows + 1):
        onward = np.stack([path.gain + order_gains(path.step_class, path.done) for path in beam])
        entries[end - 1], sources[end - 1] = onward.max(0), onward.argmax(0)
        beams.append(beam)

        gains = span_gains(end)[:end]
        totals = entries[end - len(gains) : end][::-1] + gains
        best, starts = totals.max(0), end - 1 - totals.argmax(0)
        paths = {path.step_class: path for path in beam}
        for own in np.argsort(-best)[:_BEAM].tolist():
            if own not in paths or best[own] > paths[own].gain:
                before = beams[starts[own]][sources[starts[own], own]]
                paths[own] = _Path(float(best[own]), int(starts[own]), end, own, before.done | {own}, before)
        beam = sorted(paths.values(), key=lambda path: -path.gain)[:_BEAM]

    spans, path = [], beam[0]
    while path.before:
        spans.append((path.start, path.end, path.step_class))
        path = path.before
    return spans[::-1]
