"""F1 of found steps against the true ones, by their overlap in time."""

from collections.abc import Iterable, Sequence

import numpy as np

from lightning_gsir.metrics.f1 import Counts
from lightning_gsir.schema import Recipe, Step

Span = tuple[float, float]  # start and end, in seconds
ROUNDING = 1e-9  # 0.1 to 0.2 overlaps 0.1 to 0.3 by a half, whatever floating point makes of it


def spans(steps: Iterable[Step]) -> list[Span]:
    """The times of the steps that have both."""
    return [(step.start, step.end) for step in steps if step.start is not None and step.end is not None]


def overlaps(predicted: Sequence[Span], gold: Sequence[Span], smoothing: float = 0.0) -> np.ndarray:
    """Intersection over (union + smoothing), (predicted, gold).

    Two equal instants overlap fully without smoothing. A span that ends before it starts overlaps nothing.
    """
    ours, theirs = np.reshape(predicted, (-1, 1, 2)), np.reshape(gold, (1, -1, 2))
    earlier, later = np.minimum(ours, theirs), np.maximum(ours, theirs)
    intersection = np.maximum(earlier[..., 1] - later[..., 0], 0)
    union = later[..., 1] - earlier[..., 0] + smoothing
    same_instant = (earlier == later).all(axis=-1) & (union == 0)
    return np.divide(intersection, union, out=same_instant.astype(float), where=union > 0)


def nearest_steps(predicted: Sequence[Step], gold: Sequence[Step]) -> list[tuple[int, float]]:
    """For each predicted step, the true step that it overlaps most or else lies nearest to, and that overlap.

    Without times to compare, it is the first, with no overlap.
    """
    timed = [index for index, step in enumerate(gold) if spans([step])]
    theirs, nearest = np.reshape(spans(gold), (-1, 2)), []
    for own in (spans([step]) for step in predicted):
        if own and timed:
            [(start, end)], [overlap] = own, overlaps(own, theirs.tolist())
            best = overlap.argmax() if overlap.any() else np.maximum(theirs[:, 0] - end, start - theirs[:, 1]).argmin()
        nearest.append((timed[best], float(overlap[best])) if own and timed else (0, 0.0))
    return nearest


def segment_counts(predicted: Sequence[Span], gold: Sequence[Span], threshold: float = 0.5) -> Counts:
    """The largest one-to-one matching of spans whose intersection over union is `threshold` or more."""
    close = overlaps(predicted, gold) >= threshold - ROUNDING
    if (close.sum(0) > 1).any() or (close.sum(1) > 1).any():  # rare, and importing scipy is slow
        from scipy.optimize import linear_sum_assignment

        close = close[linear_sum_assignment(close, maximize=True)]
    return Counts(int(close.sum()), len(predicted), len(gold))


def annotations_by_fit(predicted: Sequence[Step], gold: Recipe) -> list[list[Step]]:
    """The recipe's annotations, from the one whose times the prediction matches best. Their own order plays no part."""

    def misfit(steps: list[Step]) -> tuple[object, ...]:
        counts = segment_counts(spans(predicted), spans(steps))
        by_content = spans(steps), [step.text or "" for step in steps]
        return not counts.gold, -counts.f1, abs(len(steps) - len(predicted)), counts.gold, by_content

    return sorted([gold.steps, *gold.references], key=misfit) if gold.references else [gold.steps]


def recipe_segment_counts(predicted: Recipe, gold: Recipe) -> Counts:
    """Against the annotation that fits best, as Krishna et al.'s script takes the best of several."""
    theirs = spans(annotations_by_fit(predicted.steps, gold)[0])
    return segment_counts(spans(predicted.steps), theirs) if theirs else Counts()
