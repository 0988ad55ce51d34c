"""Runs that differ only in seed and fold: a table's rows."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from lightning_gsir.runs.finished import PLACES, Finished

_FIRST = ("model.class_path", "model.", "data.")


@dataclass(eq=False)
class Group:
    name: str
    runs: list[Finished]
    control: str | None = None  # then the row shows this control's scores in those runs
    published: dict[str, float] = field(default_factory=dict)

    def scores(self, split: str) -> dict[str, list[float]]:
        """Each run's value, of the scores that all the runs have."""
        each = [run.scores(f"{split}/{self.control}/" if self.control else f"{split}/") for run in self.runs]
        return {name: [own[name] for own in each] for name in each[0] if all(name in own for own in each)}

    @cached_property
    def by_recipe(self) -> dict[str, list[float]]:
        return self.parts(self.runs[0].main)

    def parts(self, score: str) -> dict[str, list[float]]:
        """Each test recipe's numerator and denominator of a score, as means over the seeds."""
        parts, each = defaultdict(list), [run.parts(score) for run in self.runs]
        for of_run in each if all(each) else ():
            for recipe, own in of_run.items():
                parts[recipe].append(own)
        return {recipe: np.mean(own, axis=0).tolist() for recipe, own in parts.items()}

    def tested_unlike(self, other: "Group") -> str | None:
        """How its tests differed, such as 'on other recipes'. The number of seeds does not count."""
        for ours, theirs in ((self, other), (other, self)):
            for run in ours.runs:
                if all(run.tested_unlike(partner) for partner in theirs.runs):
                    return run.tested_unlike(next((p for p in theirs.runs if p.fold == run.fold), theirs.runs[0]))
        return None


def group_runs(runs: Sequence[Finished]) -> list[list[Finished]]:
    """A run that repeats another's settings, seed and fold starts a new group: its code may have changed."""
    groups: list[list[Finished]] = []
    for run in runs:
        for group in groups:
            alike = set(differing_settings([group[0], run])) <= set(PLACES)
            if alike and all(run.has_the_data_of(o) and (run.seed != o.seed or run.tested_unlike(o)) for o in group):
                group.append(run)
                break
        else:
            groups.append([run])
    return groups


def differing_settings(runs: Sequence[Finished]) -> list[str]:
    """An option that a run does not have, as one of a later release, counts as switched off.

    The model's come first, then the data's.
    """
    names = Counter(name for run in runs for name in run.settings)

    def differs(name: str) -> bool:
        first, *others = (run.settings[name] for run in runs if name in run.settings)
        return any(value != first for value in others) or bool(first and names[name] < len(runs))

    return sorted(filter(differs, names), key=lambda name: [not name.startswith(start) for start in _FIRST])
