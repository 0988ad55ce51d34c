"""What the readers of published annotations share."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lightning_gsir.console import note
from lightning_gsir.datasets.first_lines import first_lines
from lightning_gsir.datasets.spreadsheet.cells import Times
from lightning_gsir.datasets.spreadsheet.tables import read_tables
from lightning_gsir.errors import UserError, did_you_mean
from lightning_gsir.files import visible_files
from lightning_gsir.schema import Corpus, Step


def files_with(path: Path, suffixes: tuple[str, ...], *names: str) -> list[Path]:
    """The file, or those of the folder, in whose first lines all these fields or columns are named."""
    files = [file for file in (visible_files(path) if path.is_dir() else [path]) if file.suffix.lower() in suffixes]
    heads = {file: _as_name(first_lines(file)) for file in files}
    return [file for file in files if all(re.search(rf"\b{name}\b", heads[file]) for name in names)]


def subfolder(folder: Path, name: str) -> Path | None:
    """In any letter case."""
    inner = sorted(folder.iterdir()) if folder.is_dir() else []
    return next((path for path in inner if path.name.lower() == name.lower() and path.is_dir()), None)


def named_rows(file: Path, columns: tuple[str, ...]) -> Iterator[tuple[str, dict[str, str]]]:
    """Where each row of a table is, and its cells by the header's names, which must include `columns`."""
    [table] = read_tables(file, lambda cells: set(map(_as_name, cells)).intersection(columns))
    header = list(map(_as_name, table.header))
    for name in (name for name in columns if name not in header):
        near = did_you_mean(name, header) if header else ""
        raise UserError(f"{file}: no column is named '{name}'. {near} Keep the header as it was published.")
    for number, cells in table.rows:
        where, row = table.where(number), dict(zip(header, map(plain_cell, cells), strict=False))
        if any(cells[len(header) :]):
            raise UserError(f"{where}: more cells than columns. Put quotes around a cell that holds a separator.")
        for name in (name for name in columns if not row.get(name)):
            raise UserError(f"{where}: '{name}' is empty. Fill it in, or delete the row.")
        yield where, row


def plain_cell(cell: str) -> str:
    """Without no-break spaces, or the `.0` that pandas puts after whole numbers."""
    cell = " ".join(cell.split())
    return cell[:-2] if cell.endswith(".0") and cell[:-2].isdecimal() else cell


def _as_name(text: str) -> str:
    """`Video Id` is `video_id`."""
    return re.sub(r"(?<=[a-z]) (?=[a-z])", "_", text.strip().lower())


def seconds_in(cell: str, where: str, times: Times) -> float:
    try:
        if isinstance(seconds := times.seconds(cell), float | int):
            return seconds
    except ValueError as doubt:
        raise UserError(f"{where}: {doubt}.") from None
    raise UserError(f"{where}: cannot read '{cell[:60]}' as a time. Write seconds or hh:mm:ss.")


def listed(values: dict[str, Any], name: str, where: str) -> list[Any]:
    if not isinstance(values[name], list):
        raise UserError(f"{where}: '{name}' must be a list.")
    return values[name]


def in_order(steps: list[Step]) -> list[Step]:
    return sorted(steps, key=lambda step: (step.start or 0, step.end or 0))


def without_lone_split(corpus: Corpus) -> Corpus:
    """One split alone would leave nothing to train on, or nothing to test on."""
    if len(splits := {recipe.split for recipe in corpus.recipes}) == 1 and None not in splits:
        note(f"{corpus.path} holds only the official {splits.pop()} split, so it is read as data without splits.")
        for recipe in corpus.recipes:
            recipe.split = None
    return corpus
