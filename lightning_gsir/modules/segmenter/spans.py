"""Cutting a timeline into spans by exact dynamic programming. A span is rows `start` to `end`, exclusive."""

from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool1d

RowSpan = tuple[int, int]
PENALTY, SHORTEST_SECONDS = 0.005, 1.5
MOST_ROWS = 1_500  # every pair of rows is looked at, so a longer timeline is averaged down
_NOISE_SHARE = 0.75
_ANY_LENGTH_UP_TO, _LONGEST_SHARE = 600, 25  # past so many rows, an item gets at most so many times an even share


def best_spans(gains: np.ndarray, gaps: bool) -> list[RowSpan]:
    """The spans that do not overlap and have the greatest total gain. Without `gaps` they cover every row.

    `gains[last, extra]` is that of the span of `extra + 1` rows whose last row is `last`.
    """
    rows, longest = gains.shape
    best, lengths = np.zeros(rows + 1), np.zeros(rows + 1, dtype=int)
    for end in range(1, rows + 1):
        totals = best[max(end - longest, 0) : end][::-1] + gains[end - 1, :end]
        best[end], lengths[end] = totals.max(), totals.argmax() + 1
        if gaps and best[end - 1] >= best[end]:
            best[end], lengths[end] = best[end - 1], 0
    spans, end = [], rows
    while end:
        if lengths[end]:
            spans.append((end - int(lengths[end]), end))
        end -= int(lengths[end]) or 1
    return spans[::-1]


def resample(timeline: Tensor, rows: int) -> Tensor:
    """(T, width) to (rows, width), each row the mean of those that it overlaps."""
    if rows == len(timeline):
        return timeline
    columns = (timeline.cpu() if timeline.is_mps else timeline).T[None]  # MPS pools only to sizes that divide
    return adaptive_avg_pool1d(columns, rows)[0].T.contiguous().to(timeline.device)


def in_seconds(spans: list[RowSpan], row_seconds: float) -> list[tuple[float, float]]:
    return [(start * row_seconds, end * row_seconds) for start, end in spans]


def _standardised(timeline: Tensor) -> np.ndarray:
    """With a mean of zero and a total variance of one; all zeros where nothing changes."""
    centred = timeline.numpy() - timeline.numpy().mean(axis=0, dtype=np.float64)
    return centred / (np.linalg.norm(centred) + 1e-9)


def _explained(standardised: np.ndarray) -> np.ndarray:
    """(T + 1, T + 1): at [start, end], the share of the variance that this span's mean explains.

    For n rows with the sum s it is |s|² / (n + T / 100). The last term keeps a few odd rows from becoming a step.
    """
    sums = np.pad(standardised.cumsum(axis=0), ((1, 0), (0, 0)))
    products, edges = sums @ sums.T, np.arange(len(sums))
    squares = products.diagonal()[:, None] + products.diagonal() - 2 * products
    return squares / (np.abs(edges - edges[:, None]) + len(standardised) / 100)


def change_points(
    timeline: Tensor, seconds: float, penalty: float = PENALTY, shortest: float = SHORTEST_SECONDS
) -> list[tuple[float, float]]:
    """Cut (T, width) into the stretches, in seconds, whose means explain most of its variance.

    Each stretch costs `penalty`, and most of what one noisy row would explain by chance.
    """
    rows = min(len(timeline), MOST_ROWS)
    fewest_rows = max(round(shortest * rows / seconds), 1)
    if rows < 2 * fewest_rows:
        return [(0.0, seconds)]
    standardised = _standardised(resample(timeline, rows))
    noise = np.median(np.square(np.diff(standardised, axis=0)).sum(axis=1)) / 2
    lengths = np.arange(1, rows + 1)
    ends = lengths[:, None]
    gains = _explained(standardised)[(ends - lengths).clip(min=0), ends] - penalty - _NOISE_SHARE * noise
    return in_seconds(best_spans(np.where(lengths < fewest_rows, -np.inf, gains), gaps=False), seconds / rows)


def align_in_order(affinity: np.ndarray, timeline: Tensor, steadiness: float) -> list[RowSpan]:
    """Cut (T, width) into one span for each row of `affinity` (items, T), in order, with items <= T.

    The cuts maximise the mean affinity of the rows to their items, plus `steadiness` times the explained variance.
    """
    rows = len(timeline)
    longest = rows if rows <= _ANY_LENGTH_UP_TO else _LONGEST_SHARE * -(-rows // len(affinity))
    edges = np.arange(rows + 1)
    firsts = edges[:, None] - np.arange(min(longest, rows), 0, -1)  # for each end, where its span may start
    firsts, possible = firsts.clip(min=0), firsts >= 0
    steady = np.where(possible, steadiness * _explained(_standardised(timeline))[firsts, edges[:, None]], -np.inf)
    best, starts = np.where(edges == 0, 0, -np.inf), []
    for sums in np.pad(affinity.cumsum(axis=1), ((0, 0), (1, 0))) / rows:
        totals = sliding_window_view(np.pad(best - sums, (firsts.shape[1], 0))[:-1], firsts.shape[1]) + steady
        chosen = totals.argmax(axis=1)
        best = totals[edges, chosen] + sums
        starts.append(firsts[edges, chosen])
    cuts = [rows]
    for start in reversed(starts):
        cuts.append(int(start[cuts[-1]]))
    return list(pairwise(reversed(cuts)))
