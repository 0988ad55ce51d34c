"""The rows of a check, and what they must show to pass."""

from dataclasses import dataclass
from typing import Literal, NamedTuple


class Variant(NamedTuple):
    """One way to run a config."""

    device: str
    precision: str
    fast: bool = False


REFERENCE = Variant("cpu", "32-true")


@dataclass
class Row:
    config: str
    device: str
    precision: str
    fast: bool
    result: Literal["passed", "failed", "skipped"] = "passed"
    reason: str = ""
    loss_error: float | None = None  # these two are relative to the reference's, at the same weights
    gradient_error: float | None = None
    learnt: float | None = None  # the fall of the loss in training, as a share of the reference's
    score_name: str | None = None
    score: float | None = None  # with the reference's trained weights
    reference_score: float | None = None
    update_milliseconds: float | None = None
    seconds: float | None = None


class Tolerance(NamedTuple):
    loss: float
    gradient: float
    score: float  # a share of the reference's score, or of _LEAST_SCALE if that is more


TOLERANCES = {
    "32-true": Tolerance(1e-3, 0.02, 0.05),  # cuDNN's convolutions and recurrent layers keep only 10 bits by default
    "16-mixed": Tolerance(0.01, 0.1, 0.15),
    "bf16-mixed": Tolerance(0.03, 0.2, 0.15),
}
_LEAST_SCALE = 50  # one changed answer moves a score on so few recipes by about two points
_LEAST_LEARNT = 0.5  # each device draws other dropout, so training can agree only roughly


def faults(row: Row) -> list[str]:
    """Each comparison is written so that a NaN fails it."""
    allowed, found = TOLERANCES[row.precision], []
    for name, error, most in ("loss", row.loss_error, allowed.loss), ("gradient", row.gradient_error, allowed.gradient):
        if error is not None and not error <= most:
            found.append(f"The {name} is off by more than {most:.1%}.")
    if row.learnt is not None and not row.learnt >= _LEAST_LEARNT:
        found.append("Training lowered the loss too little.")
    if row.score is not None and row.reference_score is not None:
        most = allowed.score * max(abs(row.reference_score), _LEAST_SCALE)
        if not abs(row.score - row.reference_score) <= most:
            found.append(f"The score is off by more than {most:.1f}.")
    return found
