"""The JSON files that MART and the ActivityNet Captions scripts score: predictions, and reference paragraphs."""

import textwrap
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from lightning_gsir import limits
from lightning_gsir.datasets.captions.json_fields import fields, read_videos, timed_step
from lightning_gsir.errors import UserError
from lightning_gsir.files import write_json
from lightning_gsir.metrics.protocols import benchmark_protocol
from lightning_gsir.schema import Recipe, Record, validated

_AnySeconds = Annotated[float, Field(ge=-limits.SECONDS, le=limits.SECONDS, allow_inf_nan=False)]


class _PredictedTimes(Record):
    """A model may predict a step that starts before the video, or ends before it starts."""

    start: _AnySeconds | None = None
    end: _AnySeconds | None = None


def read_mart_predictions(path: Path) -> list[Recipe]:
    """`{"results": {id: [{"sentence": ..., "timestamp": [start, end]}]}}`, `{id: paragraph}` or `{id: [paragraphs]}`.

    A video that is given twice is returned twice. Of several paragraphs, all but the first are its `references`.
    Times stay as they were predicted, even where no annotation could have them.
    """
    recipes = [_recipe(name, entry, f"{path}, video '{name}'") for name, entry in read_videos(path)]
    protocol = benchmark_protocol(recipes)
    for recipe in recipes:
        recipe.protocol = protocol
    return recipes


def _recipe(name: str, entry: Any, where: str) -> Recipe:
    entries = entry if isinstance(entry, list) else [entry]
    if entries and all(isinstance(text, str) for text in entries):
        steps, *references = map(_paragraph, entries)
        return Recipe.parse({"id": name, "steps": steps, "references": references}, where)
    if not all(isinstance(step, dict) for step in entries):
        raise UserError(f'{where}: expected a paragraph, or a list such as [{{"sentence": "cut the onion"}}].')
    steps = [_step(step, where) for step in entries]
    recipe = Recipe.parse({"id": name, "steps": [{"text": step.pop("text")} for step in steps]}, where)
    for number, (step, values) in enumerate(zip(recipe.steps, steps, strict=True)):
        times = validated(_PredictedTimes, values, f"{where}, steps[{number}]")
        step.start, step.end = times.start, times.end  # assigned, since a `Step` would refuse some when it is made
    return recipe


def _paragraph(text: str) -> list[dict[str, Any]]:
    """A paragraph has no steps: it is held in as few pieces as fit."""
    long = len(text) > limits.TEXT_CHARACTERS
    return [{"text": piece} for piece in (textwrap.wrap(text, limits.TEXT_CHARACTERS) if long else [text])]


def _step(entry: Any, where: str) -> dict[str, Any]:
    values = fields(entry, where, ("sentence",), ("timestamp", "start", "end"))
    times = values.get("timestamp", [values.get("start"), values.get("end")])
    return timed_step("" if values["sentence"] is None else values["sentence"], times, where)


def write_mart_predictions(recipes: Iterable[Recipe], path: Path) -> None:
    """In the form that MART's, SODA's and the ActivityNet Captions scripts read."""
    results = {
        recipe.id: [
            {"sentence": step.text or ""}
            | ({} if step.start is None or step.end is None else {"timestamp": [step.start, step.end]})
            for step in recipe.steps
        ]
        for recipe in recipes
    }
    write_json(path, {"version": "VERSION 1.0", "results": results, "external_data": {}})
