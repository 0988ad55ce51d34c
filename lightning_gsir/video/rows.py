"""How seconds become rows of features. Row `i` covers `[i / fps, (i + 1) / fps)` and shows the frame at its start."""

import math

from lightning_gsir.schema import Step

_ROUNDING = 1e-6  # so that 0.29 * 100 is row 29
_MISFIT_SECONDS, _MISFIT_SHARE = 2.0, 0.002  # lengths are rounded, encoders drop a last window, and 29.97 is called 30


def row_count(duration: float, fps: float) -> int:
    return max(math.ceil(duration * fps - _ROUNDING), 1)


def rows_reach(rows: int, fps: float, seconds: float) -> bool:
    """Whether the rows go on to about this time, or further."""
    return seconds - rows / fps <= _misfit(fps, seconds)


def rows_fit(rows: int, fps: float, duration: float) -> bool:
    """Whether the rows are about as long as a video of this duration."""
    return abs(duration - rows / fps) <= _misfit(fps, duration)


def _misfit(fps: float, seconds: float) -> float:
    return _MISFIT_SECONDS + 1 / fps + _MISFIT_SHARE * seconds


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
