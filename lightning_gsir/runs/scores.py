"""A split's scores, and their flat form in `metrics.json`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from lightning_gsir.metrics.f1 import Counts


@dataclass
class Scores:
    values: dict[str, float] = field(default_factory=dict)
    controls: dict[str, dict[str, float]] = field(default_factory=dict)  # of untrained baselines, by their names
    by_recipe: dict[str, tuple[float, float]] = field(default_factory=dict)  # the main score is Σ first / Σ second
    protocol: str | None = None
    notes: list[str] = field(default_factory=list)  # what a reader should know about the values
    undefined: dict[str, str] = field(default_factory=dict)  # a score that is not among the values: why
    counts: dict[str, Counts] = field(default_factory=dict)  # behind the values that are F1, precision and recall
    parts: dict[str, dict[str, tuple[float, float]]] = field(default_factory=dict)  # `by_recipe` for further scores

    @classmethod
    def of_counts(cls, counts: dict[str, Counts], name: str = "{kind}_{measure}") -> "Scores":
        values = {
            name.format(kind=kind, measure=measure): getattr(total, measure)
            for measure in ("f1", "precision", "recall")
            for kind, total in counts.items()
        }
        return cls(values, counts=counts)

    def add(self, other: "Scores") -> None:
        for name in ("values", "controls", "undefined", "counts"):
            getattr(self, name).update(getattr(other, name))
        self.notes += other.notes
        self.protocol = self.protocol or other.protocol

    def remarks(self) -> list[str]:
        return [*self.notes, *(f"{name} is undefined: {why}." for name, why in self.undefined.items())]


def flatten(scores: Scores, prefix: str = "") -> dict[str, Any]:
    """With the prefix `test/`, keys such as `test/r1`, and `test/cosine/r1` for a control."""
    metrics: dict[str, Any] = {f"{prefix}{name}": value for name, value in scores.values.items()}
    for control, values in scores.controls.items():
        metrics |= {f"{prefix}{control}/{name}": value for name, value in values.items()}
    return metrics | ({"protocol": scores.protocol} if scores.protocol else {})


def as_rows(metrics: Mapping[str, Any]) -> tuple[list[str], list[list[Any]]]:
    """A header and a row for each key such as `test/r1`, with the controls' scores beside the model's."""
    keys = [key.split("/") for key in metrics if "/" in key]
    controls = list(dict.fromkeys(key[1] for key in keys if len(key) == 3))
    rows = [
        [f"{split}/{name}", metrics[f"{split}/{name}"], *(metrics.get(f"{split}/{c}/{name}") for c in controls)]
        for split, name in (key for key in keys if len(key) == 2)
    ]
    return ["score", "model", *(f"{control} (control)" for control in controls)], rows


def caption(metrics: Mapping[str, Any]) -> str:
    """What a reader must know beside these scores."""
    synthetic = " on synthetic data" if metrics.get("synthetic") else ""
    protocol = f", under the '{metrics['protocol']}' protocol" if "protocol" in metrics else ""
    return f"Scores{synthetic}{protocol}"
