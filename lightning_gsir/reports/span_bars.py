"""Predicted and true steps as bars on one time axis."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from lightning_gsir.datasets.join.lengths import known_seconds, last_time
from lightning_gsir.metrics.segments import nearest_steps
from lightning_gsir.reports.page import render
from lightning_gsir.schema import Recipe, Step

_NO_MATCH = "#c4c8d0"
_GOLDEN_ANGLE = 137.5  # hues so far apart never repeat, and neighbours differ clearly
_TICK_SECONDS, _MOST_TICKS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600), 10


class _Bar(NamedTuple):
    number: int
    left: float  # in percent of the axis
    width: float
    lane: int  # steps that overlap lie one below the other
    colour: str
    told: str


def span_figures(predicted: Recipe, true: Recipe) -> dict[str, str]:
    """SVG drawings by caption: the predicted steps, then the true ones above the axis.

    The scale and the colours depend only on the true recipe, so several runs' drawings line up. A predicted step has
    the colour of the true step with its name, or else of the one that it overlaps by half. With neither, it is grey.
    """
    if not (seconds := known_seconds(true) or 1.05 * (last_time(true) or last_time(predicted))):
        return {}
    names = [step.text or step.label or str(index) for index, step in enumerate(true.steps)]
    hues = {name: f"hsl({(215 + _GOLDEN_ANGLE * i) % 360:g} 70% 80%)" for i, name in enumerate(dict.fromkeys(names))}
    colours = []
    for step, (nearest, overlap) in zip(predicted.steps, nearest_steps(predicted.steps, true.steps), strict=True):
        is_placed = overlap >= 0.5 and not step.label  # a step of the wrong class is wrong wherever it lies
        by_name = hues.get(step.text or "") or hues.get((step.label or "").replace("_", " "))
        colours.append(by_name or (hues[names[nearest]] if is_placed else _NO_MATCH))
    ours, theirs = _bars(predicted.steps, colours, seconds), _bars(true.steps, [hues[n] for n in names], seconds)
    if not (ours or theirs):
        return {}
    figures = {"predicted times": render("timeline.svg", bars=ours, ticks=[] if theirs else _ticks(seconds))}
    return figures | ({"reference times": render("timeline.svg", bars=theirs, ticks=_ticks(seconds))} if theirs else {})


def told_times(step: Step) -> str:
    return f"({step.start:.1f}–{step.end:.1f} s)" if step.start is not None and step.end is not None else ""


def _bars(steps: Sequence[Step], colours: Sequence[str], seconds: float) -> list[_Bar]:
    timed = [(step.start, step.end, i) for i, step in enumerate(steps) if None not in (step.start, step.end)]
    bars, lane_ends = [], dict[int, float]()
    for start, end, index in sorted(timed):
        left, right = (round(100 * (time or 0) / seconds, 2) for time in (start, end))
        lane = next((lane for lane, taken in lane_ends.items() if taken <= left + 0.1), len(lane_ends))
        lane_ends[lane], step = right, steps[index]
        told = " ".join(filter(None, [step.text or step.label, told_times(step)]))
        bars.append(_Bar(index + 1, left, round(max(right - left, 0.2), 2), lane, colours[index], told))
    return bars


def _ticks(seconds: float) -> list[tuple[float, str]]:
    """Round times such as 1:30, each with its place in percent. None is so late that its label would be cut off."""
    least = seconds / _MOST_TICKS
    apart = next((apart for apart in _TICK_SECONDS if apart >= least), 3600 * math.ceil(least / 3600))
    times = range(0, math.ceil(0.95 * seconds), apart)
    return [(round(100 * time / seconds, 2), f"{time // 60}:{time % 60:02}") for time in times]
