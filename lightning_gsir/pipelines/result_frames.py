"""Choosing the frame that shows a step's result."""

from collections.abc import Sequence

import numpy as np

from lightning_gsir.video.quality import Flaws

_LATENESS = 2.0  # a result shows late, so a span's last frame may fit worse than its first by so much
_AS_GOOD = 1.0  # a frame beside the span must fit no worse than the span's best by more


def result_frames(spans: Sequence[range | None], fits: np.ndarray, flaws: Flaws) -> list[int | None]:
    """For each span of frames, a late one that fits its line of `fits` (spans, frames); `None` if all are plain.

    A dull frame is taken only if the span has no better, and none beside it is as fitting and belongs to no step.
    """
    free = ~(flaws.plain | flaws.dull)
    for span in filter(None, spans):
        free[span.start : span.stop] = False
    return [_best(span, fit, flaws, free) if span else None for span, fit in zip(spans, fits, strict=True)]


def _best(span: range, fit: np.ndarray, flaws: Flaws, free: np.ndarray) -> int | None:
    own = [at for at in span if not flaws.plain[at]]
    good_enough = fit[span.start : span.stop].max() - _AS_GOOD
    beside = [at for at in (span.start - 1, span.stop) if 0 <= at < len(free) and free[at] and fit[at] >= good_enough]
    choices = [at for at in own if not flaws.dull[at]] or beside or own
    return max(choices, key=lambda at: fit[at] + _LATENESS * (at - span.start) / len(span), default=None)
