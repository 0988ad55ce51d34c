"""Test predictions beside their answers and pictures, in one form for the report page and for Weights & Biases."""

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import zip_longest
from pathlib import Path
from typing import Any

from PIL import Image

from lightning_gsir.console import progress
from lightning_gsir.errors import UserError
from lightning_gsir.files import read_json_lines
from lightning_gsir.metrics.segments import nearest_steps, spans
from lightning_gsir.registry import TASKS
from lightning_gsir.reports.span_bars import span_figures, told_times
from lightning_gsir.reports.structure_svg import structure_svg
from lightning_gsir.runs.folder import PREDICTIONS_FILE, Run
from lightning_gsir.schema import Corpus, Picture, Recipe, Step
from lightning_gsir.text.spoken import said_in_steps
from lightning_gsir.video.pictures import read_pictures

_LONGEST_SIDE = 160


@dataclass
class Shown:
    """A picture."""

    name: str
    image: Image.Image | None  # None where the corpus has only features
    is_answer: bool = False


@dataclass
class Example:
    """A table and drawings. A cell is text, a number, a `Shown`, or a list of (words, label or None)."""

    recipe: str
    title: str | None
    rows: list[dict[str, object]]
    figures: dict[str, str] = field(default_factory=dict)  # SVG, by caption

    @cached_property
    def columns(self) -> list[str]:
        """Those that are not empty."""
        names = dict.fromkeys(name for row in self.rows for name in row)
        return [name for name in names if any(row.get(name) not in (None, "") for row in self.rows)]


def examples_of(run: Run, corpus: Corpus, most: int | None = None, lines: list[Any] | None = None) -> list[Example]:
    """Of these `lines` of the run's predictions, or else of all."""
    task, file = TASKS[run.by_recipe()["task"]](), run.path / PREDICTIONS_FILE
    gold = {recipe.id: recipe for recipe in corpus.recipes}
    try:
        return task.examples(lines or [line for _, line in read_json_lines(file)], gold, run.path.resolve(), most)
    except LookupError:
        raise UserError(f"{file} does not fit the recipes in {corpus.path}. Name its data with --data.path.") from None


def read_shown(wanted: Iterable[tuple[str, Picture | None]], gold: dict[str, Recipe]) -> dict[tuple, Shown]:
    """For each recipe's id and picture of it. Each is read once, in one pass over each video."""
    by_recipe: dict[str, set[Picture]] = defaultdict(set)
    for name, picture in wanted:
        if picture is not None:
            by_recipe[name].add(picture)
    shown = {}
    for name, pictures in progress(by_recipe.items(), "Reading pictures", delay=2):
        there = [p for p in pictures if Path(p if isinstance(p, str) else gold[name].video or "").is_file()]
        images = dict(zip(there, read_pictures(gold[name], there, _LONGEST_SIDE), strict=True))
        for picture in pictures:
            label = Path(picture).name if isinstance(picture, str) else f"{name} at {picture:g} s"
            shown[name, picture] = Shown(label, images.get(picture))
    return shown


def step_examples(predictions: list[Recipe], gold: dict[str, Recipe]) -> list[Example]:
    """For each recipe, its predicted steps beside the true ones and the speech, and any other field that differs."""
    pictures = {r.id: [(r.id, _picture(step, gold[r.id])) for step in r.steps] for r in predictions}
    shown = read_shown((picture for own in pictures.values() for picture in own), gold)
    examples = []
    for recipe in predictions:
        true, images = gold[recipe.id], [s if (s := shown.get(p)) and s.image else None for p in pictures[recipe.id]]
        given = _times(recipe) == _times(true)
        said = _said(true, None if given else recipe.steps) if true.speech else []
        told = [_describe(step, with_times=not (given and step.text)) for step in recipe.steps]
        groups = _by_true_step(recipe, true)
        if groups != [[index] for index in range(len(groups))]:  # then the bars' numbers are not the rows'
            told = [f"{number}. {text}" for number, text in enumerate(told, 1)]
        columns: dict[str, list[Any]] = {
            "step": [str(number + 1) for number in range(max(len(groups), len(true.steps)))],
            "picture": [images[own[0]] if own else None for own in groups],
            **({"said": [" ".join(said[i] for i in own if i < len(said)) for own in groups]} if true.speech else {}),
            "predicted": ["\n".join(told[index] for index in own) for own in groups],
            "reference": [_describe(step) for step in true.steps],
        }
        rows = [dict(zip(columns, cells, strict=True)) for cells in zip_longest(*columns.values())]
        for name in ("title", "ingredients", "extra"):
            ours, theirs = (json.dumps(getattr(each, name), ensure_ascii=False) for each in (recipe, true))
            if getattr(recipe, name) and ours != theirs:
                rows.append(dict.fromkeys(columns) | {"step": name, "predicted": ours, "reference": theirs})
        drawn: dict[str, str | None] = {} if given else dict(span_figures(recipe, true))
        if predicted := structure_svg(recipe):
            drawn |= {"predicted structure": predicted}
        if given or predicted:
            drawn |= {"reference structure": structure_svg(true)}
        examples.append(Example(true.id, true.title, rows, {name: svg for name, svg in drawn.items() if svg}))
    return examples


def _picture(step: Step, gold: Recipe) -> Picture | None:
    if step.start is not None and step.end is not None and not step.image:
        return (step.start + step.end) / 2
    photos = {Path(own.image).name: own.image for own in gold.steps if own.image}  # the corpus may have moved
    return photos.get(Path(step.image).name) if step.image else None


def _times(recipe: Recipe) -> list[tuple[float | None, float | None]]:
    return [(step.start, step.end) for step in recipe.steps]


def _said(true: Recipe, steps: list[Step] | None) -> list[str]:
    """In the true steps, or in other `steps`. Speech that is placed by the true steps cannot be placed in others."""
    if steps is None:
        return said_in_steps(true)
    return said_in_steps(true.model_copy(update={"steps": steps})) if true.speech[0].step is None and steps else []


def _by_true_step(predicted: Recipe, true: Recipe) -> list[list[int]]:
    """For each row, the predicted steps that stand in it.

    Found steps go beside the true step that is nearest in time, so that one too many shifts no other.
    """
    texts = [step.text for step in predicted.steps]
    were_given = _times(predicted) == _times(true) or (all(texts) and texts == [step.text for step in true.steps])
    if were_given or not spans(true.steps) or len(spans(predicted.steps)) < len(predicted.steps):
        return [[index] for index in range(len(predicted.steps))]
    rows: list[list[int]] = [[] for _ in true.steps]
    for index, (nearest, _) in enumerate(nearest_steps(predicted.steps, true.steps)):
        rows[nearest].append(index)
    return rows


def _describe(step: Step, with_times: bool = True) -> str:
    sure = "" if step.confidence is None else f"[confidence {step.confidence:.2f}]"
    extra = json.dumps(step.extra, ensure_ascii=False) * bool(step.extra)
    return " ".join(filter(None, [step.text or step.label, told_times(step) * with_times, sure, extra]))
