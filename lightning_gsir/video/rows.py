"""How seconds become rows of features. Row `i` covers `[i / fps, (i + 1) / fps)` and shows the frame at its start."""

import math

from lightning_gsir.schema import Step

_ROUNDING = 1e-6  # so that 0.29 * 100 is row 29


def row_count(duration: float, fps: float) -> int:
    return max(math.ceil(duration * fps - _ROUNDING), 1)


def row_times(rows: range, fps: float) -> list[float]:
    return [row / fps for row in rows]


def row_at(seconds: float, fps: float, rows: int) -> int:
    """A time at the very end takes the last row."""
    return min(math.floor(seconds * fps + _ROUNDING), rows - 1)


def clip_rows(start: float, end: float, fps: float, rows: int) -> range:
    """The rows that a clip overlaps: at least one, however short it is."""
    first = row_at(start, fps, rows)
    return range(first, max(min(row_count(end, fps), rows), first + 1))


def densecap_clip_rows(start: float, end: float, fps: float, rows: int) -> range:
    """The rule of Zhou et al.'s features, which takes the row after the clip too."""
    last = min(math.ceil(end * fps - _ROUNDING), rows - 1)
    return range(max(min(row_at(start, fps, rows), last - 1), 0), last + 1)


def spread_times(start: float, end: float, count: int) -> list[float]:
    """The middles of `count` equal parts of a clip."""
    return [start + (end - start) * (part + 0.5) / count for part in range(count)]


def step_within(start: float, end: float, duration: float) -> Step:
    """A found step, in whole milliseconds. The last row may reach past the end of the video, but the step does not."""
    return Step(start=round(min(start, duration), 3), end=round(min(end, duration), 3))
