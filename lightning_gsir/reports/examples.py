"""Test predictions beside their answers and pictures, in one form for the report page and for Weights & Biases."""

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import zip_longest
from pathlib import Path

from PIL import Image

from lightning_gsir.console import progress
from lightning_gsir.errors import UserError
from lightning_gsir.files import read_json_lines
from lightning_gsir.registry import TASKS
from lightning_gsir.reports.structure_svg import structure_svg
from lightning_gsir.runs.folder import PREDICTIONS_FILE, Run
from lightning_gsir.schema import Corpus, Picture, Recipe, Step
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


def examples_of(run: Run, corpus: Corpus, most: int | None = None) -> list[Example]:
    task, file = TASKS[run.by_recipe()["task"]](), run.path / PREDICTIONS_FILE
    gold = {recipe.id: recipe for recipe in corpus.recipes}
    try:
        return task.examples([line for _, line in read_json_lines(file)], gold, run.path.resolve(), most)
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
    """For each recipe, its predicted steps beside the true ones, any other field that differs, and its structure."""
    pictures = {r.id: [(r.id, _picture(step, gold[r.id])) for step in r.steps] for r in predictions}
    shown = read_shown((picture for own in pictures.values() for picture in own), gold)
    examples = []
    for recipe in predictions:
        true, images = gold[recipe.id], [s if (s := shown.get(p)) and s.image else None for p in pictures[recipe.id]]
        rows: list[dict[str, object]] = [
            {"step": str(number), "picture": image, "predicted": _describe(step), "reference": _describe(reference)}
            for number, (image, step, reference) in enumerate(zip_longest(images, recipe.steps, true.steps), 1)
        ]
        for name in ("title", "ingredients", "extra"):
            ours, theirs = (json.dumps(getattr(each, name), ensure_ascii=False) for each in (recipe, true))
            if getattr(recipe, name) and ours != theirs:
                rows.append({"step": name, "picture": None, "predicted": ours, "reference": theirs})
        drawn = {"predicted structure": structure_svg(recipe), "reference structure": structure_svg(true)}
        examples.append(Example(true.id, true.title, rows, {name: svg for name, svg in drawn.items() if svg}))
    return examples


def _picture(step: Step, gold: Recipe) -> Picture | None:
    if step.start is not None and step.end is not None and not step.image:
        return (step.start + step.end) / 2
    photos = {Path(own.image).name: own.image for own in gold.steps if own.image}  # the corpus may have moved
    return photos.get(Path(step.image).name) if step.image else None


def _describe(step: Step | None) -> str:
    if step is None:
        return ""
    times = f"({step.start:.1f}–{step.end:.1f} s)" if step.start is not None and step.end is not None else ""
    return " ".join(filter(None, [step.text, times, json.dumps(step.extra, ensure_ascii=False) * bool(step.extra)]))
