"""A paired bootstrap over recipes."""

from collections.abc import Mapping, Sequence

import numpy as np

_RESAMPLES, _AT_ONCE = 10_000, 50


def paired_interval(
    ours: Mapping[str, Sequence[float]], theirs: Mapping[str, Sequence[float]]
) -> tuple[float, float, float] | None:
    """The difference of two scores and its 95% interval, or None unless they cover the same recipes, two or more.

    Each maps a recipe to a numerator and a denominator, and its score is the ratio of their sums.
    """
    if ours.keys() != theirs.keys() or len(ours) < 2:
        return None
    parts = np.array([[*ours[name], *theirs[name]] for name in sorted(ours)], dtype=float)
    random, columns = np.random.default_rng(0), parts.T.copy()
    drawn = (random.integers(len(parts), size=(_AT_ONCE, len(parts))) for _ in range(_RESAMPLES // _AT_ONCE))
    sums = np.vstack([parts.sum(0), *(columns.take(recipes, axis=1).sum(2).T for recipes in drawn)])
    scores = sums[:, ::2] / np.maximum(sums[:, 1::2], 1e-12)
    differences = scores[:, 0] - scores[:, 1]
    low, high = np.percentile(differences[1:], [2.5, 97.5])
    return float(differences[0]), float(low), float(high)
