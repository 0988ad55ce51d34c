"""The JSON files that MART and the ActivityNet Captions scripts score: predictions, and reference paragraphs."""

import textwrap
from collections.abc import Iterable
from difflib import get_close_matches
from functools import lru_cache
from pathlib import Path
from typing import Any

from lightning_gsir import limits
from lightning_gsir.errors import UserError
from lightning_gsir.files import read_json, write_json
from lightning_gsir.schema import Recipe


class Videos(dict[str, Any]):
    """A JSON object that keeps, in `pairs`, the entries whose name is repeated."""

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        self.pairs = pairs


def read_videos(path: Path, under: str) -> list[tuple[str, Any]]:
    """Each video's id and entry, repeats included, from the field `under` or else from the top of the file."""
    top = read_json(path, object_pairs_hook=Videos)
    if isinstance(top, Videos):
        top = next((value for name, value in top.pairs if name.strip().lower() == under), top)
    if not isinstance(top, Videos):
        raise UserError(f'{path}: expected an object of videos by id, as in {{"{under}": {{"ID": ...}}}}.')
    return top.pairs


def fields(entry: Any, where: str, required: tuple[str, ...] = (), optional: tuple[str, ...] = ()) -> dict[str, Any]:
    """An object's fields under their lower-case names. Published files have many others, which are passed over."""
    if not isinstance(entry, dict):
        raise UserError(f"{where}: expected an object with {' and '.join(map(repr, required or optional))}.")
    values = {name.strip().lower(): value for name, value in entry.items()}
    for name in (name for name in required + optional if name not in values):
        if near := _misspelling(name, frozenset(values).difference(required, optional)):
            raise UserError(f"{where}: unknown field '{near}'. Did you mean '{name}'?")
        if name in required:
            raise UserError(f"{where}: no '{name}'. Add it.")
    return values


@lru_cache
def _misspelling(name: str, others: frozenset[str]) -> str | None:
    return next(iter(get_close_matches(name, others, n=1, cutoff=0.8)), None)


def timed_step(sentence: Any, times: Any, where: str) -> dict[str, Any]:
    if times is not None and not (isinstance(times, list) and len(times) == 2):
        raise UserError(f"{where}: a step's times must be [start, end], in seconds.")
    start, end = times or (None, None)
    return {"text": sentence.strip() if isinstance(sentence, str) else sentence, "start": start, "end": end}


def read_mart_predictions(path: Path) -> list[Recipe]:
    """`{"results": {id: [{"sentence": ..., "timestamp": [start, end]}]}}`, or `{id: paragraph}`.

    A video that is given twice is returned twice. A paragraph has no steps: it comes back in as few pieces as fit.
    """
    recipes = []
    for name, entry in read_videos(path, "results"):
        where = f"{path}, video '{name}'"
        if isinstance(entry, str):
            long = len(entry) > limits.TEXT_CHARACTERS
            steps = [{"text": text} for text in (textwrap.wrap(entry, limits.TEXT_CHARACTERS) if long else [entry])]
        elif isinstance(entry, list):
            sentences = [fields(sentence, where, ("sentence",), ("timestamp",)) for sentence in entry]
            steps = [timed_step(sentence["sentence"], sentence.get("timestamp"), where) for sentence in sentences]
        else:
            raise UserError(f'{where}: expected a paragraph, or a list such as [{{"sentence": "cut the onion"}}].')
        recipes.append(Recipe.parse({"id": name, "steps": steps, "protocol": "mart"}, where))
    return recipes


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
