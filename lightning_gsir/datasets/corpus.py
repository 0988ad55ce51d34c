"""The corpus folder: `recipes.jsonl` and the files that it names."""

import os
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from lightning_gsir.datasets.reader import Reader
from lightning_gsir.errors import UserError
from lightning_gsir.files import read_json_lines, visible_files, write_json_lines
from lightning_gsir.schema import Corpus, Recipe

RECIPES_FILE = "recipes.jsonl"


class CorpusReader(Reader):
    def recognises(self, path: Path) -> bool:
        return bool(visible_files(path, RECIPES_FILE)) if path.is_dir() else path.suffix.lower() == ".jsonl"

    def read(self, path: Path) -> Corpus:
        file = visible_files(path, RECIPES_FILE)[0] if path.is_dir() else path
        folder = file.parent.resolve()

        @cache
        def absolute(name: str) -> str:
            return os.path.normpath(os.path.join(folder, name.replace("\\", "/")))  # noqa: PTH118 (several times faster)

        recipes, lines = [], dict[str, int]()
        for line, values in read_json_lines(file):
            recipe = Recipe.parse(values, f"{file}, line {line}")
            if (first := lines.setdefault(recipe.id, line)) != line:
                raise UserError(f"{file}, line {line}: the id '{recipe.id}' is also on line {first}. Make ids unique.")
            recipes.append(recipe.with_paths(absolute))
        protocols = {recipe.protocol for recipe in recipes}
        return Corpus(path, recipes, protocol=protocols.pop() if len(protocols) == 1 else None)


def records(recipes: Iterable[Recipe], folder: Path) -> list[dict[str, Any]]:
    """The recipes as the lines of a file in `folder`, with paths that lead from there."""
    start = folder.resolve()
    return [recipe.with_paths(lambda path: relative(path, start)).record() for recipe in recipes]


def relative(path: str, start: Path) -> str:
    with suppress(ValueError):  # on Windows no path leads to another drive, so it stays absolute
        path = os.path.relpath(path, start)
    return path.replace(os.sep, "/")


def write_corpus(recipes: Iterable[Recipe], folder: Path) -> None:
    """Write `recipes.jsonl`. Videos, photos and features stay where they are."""
    write_json_lines(folder / RECIPES_FILE, records(recipes, folder))
