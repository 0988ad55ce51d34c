"""The rows of a spreadsheet as values: times in seconds, and the paths of videos and photos."""

import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from lightning_gsir import limits
from lightning_gsir.console import note
from lightning_gsir.datasets.media import PHOTO_SUFFIXES, VIDEO_SUFFIXES
from lightning_gsir.datasets.spreadsheet.cells import Times
from lightning_gsir.datasets.spreadsheet.columns import TIME_COLUMNS, column_places
from lightning_gsir.datasets.spreadsheet.tables import Table
from lightning_gsir.errors import UserError, some
from lightning_gsir.schema import Record, validated

R = TypeVar("R", bound=Record)

STEP_COLUMNS = ("text", "start", "end", "image")
CHANGE_COLUMNS = ("action", "object", "destination", "before", "after", "object_from", "destination_from")
_TOTAL = re.compile(r"((grand |sub-?)?totals?|sum|average|mean|合計):?", re.IGNORECASE)
_NOTHING = {"", "-", "–", "—", "n/a", "nan", "null"}
HEADER_HELP = "Name the columns video, start, end and text; or for changes video, action, object, before and after."


@dataclass
class Row:
    where: str
    table: str
    values: dict[str, Any]  # by column, without the empty cells

    def as_a(self, kind: type[R], columns: tuple[str, ...], **more: Any) -> R:
        return validated(kind, {name: self.values.get(name) for name in columns} | more, self.where)


class MediaFiles:
    """Finds videos and photos from the spreadsheet's folder. Whether they exist is checked when they are needed."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._found: dict[str, str] = {}

    def find(self, name: str, suffixes: tuple[str, ...], where: str) -> str:
        """As written; or else, in any letter case and with or without its suffix, in the folder or one within it."""
        if name not in self._found:
            path = name.replace("\\", "/")
            if "://" not in path and not os.path.isfile(self.absolute(path)):  # noqa: PTH113 (takes any text)
                matches = [f for f in self._nearby.get(_folded(path), []) if f.lower().endswith(suffixes)]
                if len(matches) > 1:
                    raise UserError(f"{where}: '{name}' may be {some(matches)}. Give its path.")
                path = matches[0] if matches else path
            self._found[name] = path if "://" in path else os.path.normpath(path).replace(os.sep, "/")
        return self._found[name]

    def absolute(self, path: str) -> str:
        return os.path.normpath(self.folder / path)

    @cached_property
    def _nearby(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for file in sorted([*self.folder.glob("[!.]*"), *self.folder.glob("[!.]*/[!.]*")]):
            path = file.relative_to(self.folder)
            for spelling in {path.as_posix(), path.name, path.stem}:
                found[_folded(spelling)].append(path.as_posix())
        return found


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name.casefold())


def read_rows(table: Table, files: MediaFiles) -> Iterator[Row]:
    places = column_places(table)
    if not places.keys() & {"video", "id"}:
        raise UserError(f"{table.where()}: its columns are {some(filter(None, table.header), 10)}. {HEADER_HELP}")
    rows = list(_named_rows(table, places))
    times = Times((row.values.get(name, "") for row in rows for name in TIME_COLUMNS), table.delimiter)
    split = re.fullmatch(r"train|training|val|validation|test", (table.sheet or table.path.stem).lower())
    for row in rows:
        values = row.values
        if not (values.get("step", "0").isdigit() or values.keys() & {"text", "action", "image"}):
            raise UserError(f"{row.where}: 'step' holds a step's number. For its instruction, name the column 'text'.")
        if split:
            values.setdefault("split", split[0])
        for name in values.keys() & TIME_COLUMNS:
            values[name] = _time_or_photo(name, values[name], times, row.where)
        for name, suffixes in ("video", VIDEO_SUFFIXES), *((n, PHOTO_SUFFIXES) for n in ("image", "before", "after")):
            if isinstance(values.get(name), str):
                values[name] = files.find(values[name], suffixes, row.where)
        if ("start" in values) != ("end" in values):
            raise UserError(f"{row.where}: a step needs both its start and its end. Fill in the other.")
        yield row


def _named_rows(table: Table, places: dict[str, int]) -> Iterator[Row]:
    """The rows as text, each with its video or id, which a merged cell or the first row may give for several."""
    above: dict[str, str] = {}
    sizes = Counter[tuple[str, ...]]()
    for number, cells in table.rows:
        where = table.where(number)
        values = _cells(table, cells, places, where)
        named: dict[str, str] = {name: values[name] for name in ("id", "video") if name in values}
        if any(_TOTAL.fullmatch(name) for name in named.values()) and not values.keys() & {"text", "action"}:
            note(f"{where}: a row of totals is left out.")
            continue
        if not named.items() <= above.items():
            above = named
        if not (names := tuple(above.values())):
            raise UserError(f"{where}: no video or id. Fill it in.")
        sizes[names] += 1
        if sizes[names] > limits.STEPS + limits.CHANGES:
            raise UserError(
                f"{where}: '{names[0]}' is past the limit of {limits.STEPS:,} steps and {limits.CHANGES:,} changes. "
                "Split it."
            )
        yield Row(where, table.where(), values | above)


def _cells(table: Table, cells: list[str], places: dict[str, int], where: str) -> dict[str, Any]:
    if max(map(len, cells)) > limits.TEXT_CHARACTERS:
        raise UserError(f"{where}: a cell is past the limit of {limits.TEXT_CHARACTERS:,} characters. Shorten it.")
    last_named = max(place for place, name in enumerate(table.header) if name)
    if extra := next(filter(None, cells[last_named + 1 :]), None):
        fix = f"Put quotes around a cell that holds {table.delimiter!r}, or name" if table.delimiter else "Name"
        raise UserError(f"{where}: '{extra[:60]}' stands under no column's name. {fix} the column.")
    values = {name: cells[place] for name, place in places.items() if place < len(cells)}
    return {name: cell for name, cell in values.items() if cell.lower() not in _NOTHING}


def _time_or_photo(column: str, cell: str, times: Times, where: str) -> float | str:
    try:
        seconds = times.seconds(cell)
    except ValueError as doubt:
        raise UserError(f"{where}, {column}: {doubt}.") from None
    if seconds is not None:
        return seconds
    if column in ("before", "after") and re.search(r"\.[a-zA-Z]\w{2,3}$", cell):
        return cell
    photo = ", or a photo's file name" if column in ("before", "after") else ""
    raise UserError(f"{where}, {column}: cannot read '{cell[:60]}' as a time. Write seconds or mm:ss{photo}.")
