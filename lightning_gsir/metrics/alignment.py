"""How well each given step was placed in time."""

from collections.abc import Sequence
from typing import NamedTuple

from lightning_gsir.metrics.segments import ROUNDING, overlaps, spans
from lightning_gsir.schema import Step


class StepFits(NamedTuple):
    middle_within: list[bool]  # for each step that is shown: whether its predicted middle lies in its true span
    overlaps: list[float]  # for the same: intersection over union
    known_missing: list[bool]  # for each step that is not shown: whether the prediction says so


def step_fits(predicted: Sequence[Step], gold: Sequence[Step]) -> StepFits:
    """Of the same steps in the same order. An empty prediction gets nothing right."""
    fits = StepFits([], [], [])
    for index, step in enumerate(gold):
        own, true = spans(predicted[index : index + 1]), spans([step])
        if not true:
            fits.known_missing.append(bool(predicted) and not own)
            continue
        fits.middle_within.append(bool(own) and true[0][0] - ROUNDING <= sum(own[0]) / 2 <= true[0][1] + ROUNDING)
        fits.overlaps.append(float(overlaps(own, true).sum()))
    return fits
