"""The scores of action segmentation: accuracy, edit and F1, as MS-TCN's script computes them from a label a frame.

They are computed from the steps' times, so they need no frame rate.
"""

from collections.abc import Sequence
from itertools import groupby
from statistics import fmean
from typing import NamedTuple

import numpy as np

from lightning_gsir.metrics.f1 import Counts
from lightning_gsir.metrics.segments import overlaps

OVERLAPS = (10, 25, 50)
_SLIVER = 0.0015  # seconds: times that are rounded to milliseconds leave such gaps between neighbours
_DIGITS = 9  # of an overlap, so that floating point decides no tie


class Named(NamedTuple):
    start: float
    end: float
    name: str


class NamedVideo(NamedTuple):
    predicted: Sequence[Named]
    gold: Sequence[Named]
    seconds: float


def named_step_scores(videos: Sequence[NamedVideo]) -> tuple[dict[str, float], list[Counts]]:
    """The scores, and each video's counts behind `f1_50`.

    Accuracy pools all time, background included. Edit is a mean over the videos, and F1 pools their steps.
    """
    right = total = 0.0
    edits, counts = [], {percent: list[Counts]() for percent in OVERLAPS}
    for predicted, gold, seconds in videos:
        edges = np.unique(np.clip([0, seconds, *(t for step in (*predicted, *gold) for t in step[:2])], 0, seconds))
        stretches = np.stack([edges[:-1], edges[1:]], axis=1)[np.diff(edges) > _SLIVER]
        ours, theirs = _names_in(stretches, predicted), _names_in(stretches, gold)
        lengths = stretches[:, 1] - stretches[:, 0]
        right, total = right + lengths[ours == theirs].sum(), total + lengths.sum()
        found, true = _runs(stretches, ours), _runs(stretches, theirs)
        edits.append(_edit_score([run.name for run in found], [run.name for run in true]))
        for percent in OVERLAPS:
            counts[percent].append(Counts(_hits(found, true, percent / 100), len(found), len(true)))
    scores = {"accuracy": float(100 * right / total) if total else 0.0, "edit": fmean(edits)}
    return scores | {f"f1_{percent}": sum(own, Counts()).f1 for percent, own in counts.items()}, counts[50]


def _names_in(stretches: np.ndarray, steps: Sequence[Named]) -> np.ndarray:
    """One name for each stretch, or None for background. Of steps that overlap, the one that began last counts."""
    names, middles = np.full(len(stretches), None), stretches.mean(axis=1)
    for step in sorted(steps, key=lambda step: (step.start, -step.end, step.name)):
        names[slice(*np.searchsorted(middles, step[:2]))] = step.name
    return names


def _runs(stretches: np.ndarray, names: np.ndarray) -> list[Named]:
    """Neighbours of one class are one step, as they are in a label a frame."""
    runs = ((name, list(places)) for name, places in groupby(range(len(names)), key=names.__getitem__))
    return [Named(stretches[own[0], 0], stretches[own[-1], 1], name) for name, own in runs if name is not None]


def _edit_score(ours: list[str], theirs: list[str]) -> float:
    """100, less the Levenshtein distance as a percentage of the longer sequence."""
    places, wanted = np.arange(len(theirs) + 1), np.array(theirs, object)
    distances = places
    for name in ours:
        without_inserting = np.r_[distances[0] + 1, np.minimum(distances[1:] + 1, distances[:-1] + (wanted != name))]
        distances = np.minimum.accumulate(without_inserting - places) + places
    return float(100 * (1 - distances[-1] / max(len(ours), len(theirs), 1)))


def _hits(found: list[Named], true: list[Named], least: float) -> int:
    """Each found step claims the true one of its class that it overlaps most. A true step counts once."""
    if not (found and true):
        return 0
    alike = np.equal.outer(*(np.array([run.name for run in runs], object) for runs in (found, true)))
    overlap = overlaps([run[:2] for run in found], [run[:2] for run in true]).round(_DIGITS) * alike
    return len(set(overlap.argmax(axis=1)[overlap.max(axis=1) >= least]))
