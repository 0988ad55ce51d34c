"""The test examples on which groups of runs differ most, with their predictions side by side."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import log
from statistics import fmean
from typing import Any

from lightning_gsir.files import read_json_lines
from lightning_gsir.reports.examples import Example, examples_of
from lightning_gsir.runs.finished import Finished
from lightning_gsir.runs.folder import PREDICTIONS_FILE
from lightning_gsir.runs.groups import Group
from lightning_gsir.runs.score_names import header
from lightning_gsir.schema import Corpus

_MOST_SIDES = 4  # of more groups, only the best and the worst are shown
Key = tuple[str, int]  # a recipe's id, and which of its predictions: a retriever makes one for each change


@dataclass
class Prediction:
    run: Finished
    line: dict[str, Any]  # of `predictions.jsonl`
    value: float | None  # its rank, or else its recipe's main score, if the task gives that


@dataclass
class Side:
    """One group's part in an example."""

    name: str
    seeds: int
    mean: float | None
    shown: Prediction  # that of the seed nearest to the mean


@dataclass
class Contrast:
    recipe: str
    measure: str  # what the values are
    sides: list[Side]
    example: Example | None = None  # None without the data


def most_different(groups: Sequence[Group], count: int) -> list[Contrast]:
    """Of groups that were tested alike. Where a task scores no single recipe, the first predictions that differ."""
    predictions, found = [_predictions(group, groups[0].runs[0].main) for group in groups], []
    for key in (key for key in predictions[0] if all(key in own for own in predictions)):
        sides = [_side(group.name, own[key]) for group, own in zip(groups, predictions, strict=True)]
        is_rank, means = "rank" in sides[0].shown.line, [side.mean for side in sides if side.mean is not None]
        if len(means) < len(sides):
            spread = float(any(_fields(side) != _fields(sides[0]) for side in sides))
        else:  # between ranks 1 and 10 lies more than between 101 and 110
            spread = log(max(means) / min(means)) if is_rank else max(means) - min(means)
            if len(sides) > _MOST_SIDES:
                sides = [sides[means.index(extreme(means))] for extreme in (max, min)]
        if spread > 1e-9:
            found.append((spread, Contrast(key[0], "Rank" if is_rank else header(groups[0].runs[0].main), sides)))
    return [contrast for _, contrast in sorted(found, key=lambda pair: -pair[0])[:count]]


def add_examples(contrasts: Sequence[Contrast], corpus_of: Callable[[Finished], Corpus]) -> None:
    for contrast in contrasts:
        each = {
            s.name: examples_of(s.shown.run.run, corpus_of(s.shown.run), lines=[s.shown.line]) for s in contrast.sides
        }
        if all(each.values()):
            contrast.example = _side_by_side({name: own[0] for name, own in each.items()})


def _predictions(group: Group, score: str) -> dict[Key, list[Prediction]]:
    found = defaultdict(list)
    for run in group.runs:
        seen, parts = Counter[str](), run.parts(score)
        for _, line in read_json_lines(run.run.path / PREDICTIONS_FILE):
            above, below = parts.get(recipe := line.get("id", ""), (0, 0))
            found[recipe, seen[recipe]].append(
                Prediction(run, line, line.get("rank", above / below if below else None))
            )
            seen[recipe] += 1
    return found


def _side(name: str, predictions: list[Prediction]) -> Side:
    if not (scored := [(own, own.value) for own in predictions if own.value is not None]):
        return Side(name, len(predictions), None, predictions[0])
    mean = fmean(value for _, value in scored)
    return Side(name, len(predictions), mean, min(scored, key=lambda pair: abs(pair[1] - mean))[0])


def _fields(side: Side) -> dict[str, Any]:
    """Without the paths, which lead from each run's own folder."""
    return {name: value for name, value in side.shown.line.items() if name not in ("video", "features")}


def _side_by_side(examples: dict[str, Example]) -> Example:
    """Single rows go one below the other. Longer tables go side by side, with a column that they share shown once."""
    first, length = next(iter(examples.values())), max(len(example.rows) for example in examples.values())
    figures = _merged({name: example.figures for name, example in examples.items()})
    if length == 1:
        rows = [{"": name, **row} for name, example in examples.items() for row in example.rows]
    else:
        columns = _merged({name: _columns(example, length) for name, example in examples.items()})
        rows = [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]
    return Example(first.recipe, first.title, rows, figures)


def _columns(example: Example, length: int) -> dict[str, list[object]]:
    padded = example.rows + [{}] * (length - len(example.rows))
    return {name: [row.get(name) for row in padded] for name in example.columns}


def _merged(parts: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """From each side's columns or drawings by title. What a side predicted always goes under its name."""
    merged = {}
    for title in dict.fromkeys(title for own in sorted(parts.values(), key=len, reverse=True) for title in own):
        versions = {side: own[title] for side, own in parts.items() if title in own}
        fullest = max(versions.values(), key=lambda version: sum(map(bool, version)))
        if not title.startswith("predicted") and all(_is_part(own, fullest) for own in versions.values()):
            merged[title] = fullest
        else:
            what = title.removeprefix("predicted").strip()
            merged |= {f"{side}: {what}": own for side, own in versions.items()}
    return merged


def _is_part(version: Any, fullest: Any) -> bool:
    """A shorter column is part of a longer one, as when a side has fewer steps to number."""
    if isinstance(version, str):
        return version == fullest
    return all(cell is None or cell == other for cell, other in zip(version, fullest, strict=True))
