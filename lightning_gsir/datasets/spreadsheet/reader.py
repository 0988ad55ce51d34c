"""A spreadsheet with a row for each step, or for each change, beside a folder of videos or photos."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any

from lightning_gsir.console import note
from lightning_gsir.datasets.first_lines import first_lines
from lightning_gsir.datasets.reader import Reader
from lightning_gsir.datasets.spreadsheet.columns import named_columns
from lightning_gsir.datasets.spreadsheet.media_files import MediaFiles
from lightning_gsir.datasets.spreadsheet.rows import (
    CHANGE_COLUMNS,
    HEADER_HELP,
    STEP_COLUMNS,
    Row,
    read_rows,
)
from lightning_gsir.datasets.spreadsheet.tables import TABLE_SUFFIXES, Table, best_header, read_tables
from lightning_gsir.datasets.spreadsheet.video_clock import VideoClock
from lightning_gsir.datasets.subtitles import holds_cues
from lightning_gsir.errors import UserError, some
from lightning_gsir.files import visible_files
from lightning_gsir.schema import Change, Corpus, Recipe, Step
from lightning_gsir.text.language import with_languages
from lightning_gsir.video.kinds import VIDEO_SUFFIXES

_UNREAD_SUFFIXES = (".xls", ".xlsb", ".ods", ".numbers")
_RECIPE_COLUMNS = ("video", "split", "group", "title", "language")


class SpreadsheetReader(Reader):
    """Reads one file, or all the spreadsheets of a folder. Rows with the same `id`, or else `video`, are a recipe."""

    def recognises(self, path: Path) -> bool:
        if path.is_dir():
            return any(table.header for table in _tables(path))
        return _is_table(path) or path.suffix.lower() in _UNREAD_SUFFIXES

    def read(self, path: Path) -> Corpus:
        if path.suffix.lower() in _UNREAD_SUFFIXES and path.is_file():
            raise UserError(f"{path}: this kind of spreadsheet is not read. Save it as .xlsx, or as CSV in UTF-8.")
        tables = list(_tables(path))
        if not any(table.header for table in tables):
            raise UserError(f"{path}: no header row was found. {HEADER_HELP}")
        if headless := [table.sheet or table.path.name for table in tables if not table.header]:
            note(f"{path}: left out {some(headless)}, with no header of steps or changes.")
        files = MediaFiles(path if path.is_dir() else path.parent)
        clock = VideoClock(files)
        rows = [row for table in tables if table.header for row in read_rows(table, files, clock)]
        recipes = [_recipe(name, own).with_paths(files.absolute) for name, own in _by_recipe(rows).items()]
        return Corpus(path, with_languages(recipes))


def _is_table(file: Path) -> bool:
    """Excel saves text with tabs as `.txt`, and Whisper its subtitles as `.tsv`."""
    if file.name.startswith("~$"):  # Excel's lock file
        return False
    if file.suffix.lower() == ".txt":
        _, columns = best_header(first_lines(file), named_columns)
        return {"start", "text"} <= columns or bool(columns & {"video", "id"} and columns & {"text", "action", "end"})
    return file.suffix.lower() in TABLE_SUFFIXES and not holds_cues(file)


def _tables(path: Path) -> Iterator[Table]:
    for file in visible_files(path) if path.is_dir() else [path]:
        if _is_table(file):
            yield from read_tables(file, named_columns)


def _by_recipe(rows: list[Row]) -> dict[str, list[Row]]:
    """A video's recipe is named by its file, with the folder and suffix only where two would share a name."""
    videos = Counter(row.values["video"] for row in rows if "video" in row.values)
    ids = {row.values.get("id") for row in rows}
    if len(ids) == len(rows) == videos.total() > len(videos) and None not in ids:
        note(f"{rows[0].table}: every row has an id of its own, so the rows are joined into recipes by their video.")
        for row in rows:
            del row.values["id"]
    stems = {video: _without_suffix(PurePosixPath(video).name) for video in videos}
    uses = Counter(stems.values())
    names = {video: unicodedata.normalize("NFC", stem if uses[stem] == 1 else video) for video, stem in stems.items()}
    recipes = defaultdict(list)
    for row in rows:
        recipes[row.values.get("id") or names[row.values["video"]]].append(row)
    return recipes


def _without_suffix(name: str) -> str:
    return name.rpartition(".")[0] or name if name.lower().endswith(VIDEO_SUFFIXES) else name


def _recipe(name: str, rows: list[Row]) -> Recipe:
    record: dict[str, Any] = {"id": name}
    for column in _RECIPE_COLUMNS:
        given = {row.values[column]: row for row in reversed(rows) if column in row.values}
        meant = {getattr(row.as_a(Recipe, (column,), id=name), column): row for row in given.values()}
        if len(meant) > 1:
            raise UserError(
                f"{next(iter(meant.values())).where}: '{name}' has two of {column}: {some(meant)}. Keep one."
            )
        record[column] = next(iter(meant), None)
    record["ingredients"] = list(dict.fromkeys(item for row in rows for item in row.values.get("ingredients", [])))

    if not any(row.values.keys() & {*STEP_COLUMNS, *CHANGE_COLUMNS} for row in rows):
        raise UserError(
            f"{rows[0].where}: '{name[:60]}' has no step or change. Delete the row, or give it one. {HEADER_HELP}"
        )
    step_rows = _step_rows(name, rows)
    record["steps"] = [row.as_a(Step, STEP_COLUMNS) for row in step_rows]
    indexes = {_step_key(row): index for index, row in enumerate(step_rows)}
    numbers = {row.values["step"]: index for index, row in enumerate(step_rows) if "step" in row.values}

    def step_of(row: Row) -> int | str | None:
        number = row.values.get("step")
        if (index := indexes.get(_step_key(row))) is None and numbers and number not in (None, *numbers):
            raise UserError(f"{row.where}: '{name}' has no step {number}. Use the numbers of its steps.")
        return numbers.get(number, number) if index is None else index

    change_rows = _of_one_table(name, "changes", [row for row in rows if row.values.keys() & CHANGE_COLUMNS])
    record["changes"] = [row.as_a(Change, CHANGE_COLUMNS, step=step_of(row)) for row in change_rows]
    return Recipe.parse(record, f"{rows[0].table}, recipe '{name}'")


def _step_rows(name: str, rows: list[Row]) -> list[Row]:
    """In order of time, or else of their numbers, or else of the file. Rows of changes may repeat their step."""
    steps, seen = [], set()
    for row in rows:
        if row.values.keys() & STEP_COLUMNS and not ("action" in row.values and _step_key(row) in seen):
            steps.append(row)
            seen.add(_step_key(row))
    if all("start" in row.values for row in steps):
        steps.sort(key=lambda row: row.values["start"])
    elif all(re.fullmatch(r"\d{1,9}", row.values.get("step", "")) for row in steps):
        steps.sort(key=lambda row: int(row.values["step"]))
    return _of_one_table(name, "steps", steps)


def _step_key(row: Row) -> tuple[Any, ...]:
    return tuple(row.values.get(column) for column in ("step", *STEP_COLUMNS))


def _of_one_table(name: str, what: str, rows: list[Row]) -> list[Row]:
    """A folder may hold a sheet and its export, which would give everything twice."""
    if len(tables := list(dict.fromkeys(row.table for row in rows))) > 1:
        raise UserError(
            f"The {what} of '{name}' are both in {tables[0]} and in {tables[1]}. Keep one, or give its path."
        )
    return rows
