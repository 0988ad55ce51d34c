"""The rows of a spreadsheet as values: times in seconds, and the paths of videos and photos."""

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

from lightning_gsir import limits
from lightning_gsir.console import note
from lightning_gsir.datasets.spreadsheet.cells import FrameTime, Times, list_items, list_separators
from lightning_gsir.datasets.spreadsheet.columns import TIME_COLUMNS, column_places, column_units, with_units_in_header
from lightning_gsir.datasets.spreadsheet.media_files import MediaFiles
from lightning_gsir.datasets.spreadsheet.tables import Table
from lightning_gsir.datasets.spreadsheet.video_clock import VideoClock
from lightning_gsir.errors import UserError, some
from lightning_gsir.schema import Record, validated
from lightning_gsir.text.language import stated_language
from lightning_gsir.video.kinds import ANIMATION_SUFFIXES, PHOTO_SUFFIXES, VIDEO_SUFFIXES

R = TypeVar("R", bound=Record)

STEP_COLUMNS = ("text", "start", "end", "image")
CHANGE_COLUMNS = ("action", "object", "destination", "before", "after", "object_from", "destination_from")
_TOTAL = re.compile(r"((grand |sub-?)?totals?|sum|average|mean|合計):?", re.IGNORECASE)
_NO_BREAK_SPACE = re.compile("[\u00a0\u202f]")  # comes with text that is pasted from a web page
_NOTHING = {"", "-", "–", "—", "n/a", "nan", "null"}
HEADER_HELP = "Name the columns video, start, end and text; or for changes video, action, object, before and after."


@dataclass
class Row:
    where: str
    table: str
    values: dict[str, Any]  # by column, without the empty cells

    def as_a(self, kind: type[R], columns: tuple[str, ...], **more: Any) -> R:
        return validated(kind, {name: self.values.get(name) for name in columns} | more, self.where)


def read_rows(table: Table, files: MediaFiles, clock: VideoClock) -> list[Row]:
    table = with_units_in_header(table)
    places = column_places(table)
    named = {} if places.keys() & {"video", "id"} else {"video": _video_of_same_name(table, files)}
    rows, units = list(_named_rows(table, places, named)), column_units(table, places)
    times = Times((row.values.get(name, "") for row in rows for name in TIME_COLUMNS), table.delimiter)
    separators = list_separators(row.values.get("ingredients", "") for row in rows)
    split = re.fullmatch(r"train|training|val|validation|test", (table.sheet or table.path.stem).lower())
    for row in rows:
        values = row.values
        if not (values.get("step", "0").isdigit() or values.keys() & {"text", "action", "image"}):
            raise UserError(f"{row.where}: 'step' holds a step's number. For its instruction, name the column 'text'.")
        if split:
            values.setdefault("split", split[0])
        if "language" in values:
            values["language"] = stated_language(values["language"]) or values["language"]
        if "ingredients" in values:
            values["ingredients"] = list_items(values["ingredients"], separators)
        if "video" in values:
            values["video"] = files.find(values["video"], VIDEO_SUFFIXES + ANIMATION_SUFFIXES, row.where)
        for name in (name for name in TIME_COLUMNS if name in values):
            values[name] = _time_or_photo(row, name, units[name], times, clock)
        for name in ("image", "before", "after"):
            if isinstance(values.get(name), str):
                values[name] = files.find(values[name], PHOTO_SUFFIXES, row.where)
        if "duration" in values and "start" in values:
            values["end"] = round(values["start"] + values.pop("duration"), 6)
        if named and "end" in values and not clock.reaches(values["end"], values["video"]):
            raise UserError(  # a transcriber's table beside its video names no unit, and is in milliseconds
                f"{row.where}: {values['end']:g} s is past the end of {values['video']}. "
                "Mend the time, or name its unit in the header, as in 'start (ms)'."
            )
    if not places.keys() & {"end", "duration"}:
        _end_at_next_starts(rows, clock)
    for row in rows:
        if "duration" in row.values or ("start" in row.values) != ("end" in row.values):
            raise UserError(f"{row.where}: a step needs both its start and its end. Fill in the other.")
    return rows


def _video_of_same_name(table: Table, files: MediaFiles) -> str:
    """A sheet that is about one video may be named after it, and then needs no column for it."""
    for stem in filter(None, (table.sheet, table.path.stem)):
        if (video := files.find(stem, VIDEO_SUFFIXES, table.where())).lower().endswith(VIDEO_SUFFIXES):
            return video
    raise UserError(f"{table.where()}: its columns are {some(filter(None, table.header), 10)}. {HEADER_HELP}")


def _end_at_next_starts(rows: list[Row], clock: VideoClock) -> None:
    """The last step of a video ends with it."""
    by_video = defaultdict(list)
    for row in rows:
        if "start" in row.values:
            by_video[row.values.get("video") or row.values["id"]].append(row)
    for own in by_video.values():
        last = max(own, key=lambda row: row.values["start"])
        try:
            duration = clock.end_after(last.values["start"], last.values.get("video"))
        except ValueError as problem:
            raise UserError(
                f"{last.where}: with no column 'end', the last step ends with the video; {problem}."
            ) from None
        starts = sorted(row.values["start"] for row in own)
        ends = [*starts, duration]
        for row in own:
            row.values["end"] = ends[bisect_right(starts, row.values["start"])]


def _named_rows(table: Table, places: dict[str, int], above: dict[str, str]) -> Iterator[Row]:
    """The rows as text, each with its video or id, which a merged cell or the first row may give for several."""
    sizes = Counter[tuple[str, ...]]()
    for number, cells in table.rows:
        where = table.where(number)
        values = _cells(table, cells, places, where)
        named: dict[str, str] = {name: values[name] for name in ("id", "video") if name in values}
        if _TOTAL.fullmatch(next(filter(None, cells))) and _says_nothing(values):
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


def _says_nothing(values: dict[str, str]) -> bool:
    """Whether a row has no text or action of its own, but at most the word for a total."""
    return all(_TOTAL.fullmatch(values[name]) for name in ("text", "action") if name in values)


def _cells(table: Table, cells: list[str], places: dict[str, int], where: str) -> dict[str, Any]:
    if max(map(len, cells)) > limits.TEXT_CHARACTERS:
        raise UserError(f"{where}: a cell is past the limit of {limits.TEXT_CHARACTERS:,} characters. Shorten it.")
    last_named = max(place for place, name in enumerate(table.header) if name)
    if extra := next(filter(None, cells[last_named + 1 :]), None):
        fix = f"Put quotes around a cell that holds {table.delimiter!r}, or name" if table.delimiter else "Name"
        raise UserError(f"{where}: '{extra[:60]}' stands under no column's name. {fix} the column.")
    values = {name: _NO_BREAK_SPACE.sub(" ", cells[place]) for name, place in places.items() if place < len(cells)}
    return {name: cell for name, cell in values.items() if cell.lower() not in _NOTHING}


def _time_or_photo(row: Row, column: str, unit: str | None, times: Times, clock: VideoClock) -> float | str:
    cell, where = row.values[column], row.where
    try:
        seconds = times.seconds(cell, unit)
        if isinstance(seconds, FrameTime):
            seconds = clock.seconds(seconds, row.values.get("video"))
    except ValueError as doubt:
        raise UserError(f"{where}, {column}: {doubt}.") from None
    if seconds is not None:
        return seconds
    if column in ("before", "after") and re.search(r"\.[a-zA-Z]\w{2,3}$", cell):
        return cell
    photo = ", or a photo's file name" if column in ("before", "after") else ""
    raise UserError(f"{where}, {column}: cannot read '{cell[:60]}' as a time. Write seconds or mm:ss{photo}.")
