"""What the names in a spreadsheet's header mean."""

import re
import unicodedata
from difflib import get_close_matches

from lightning_gsir.console import note
from lightning_gsir.datasets.spreadsheet.tables import Table
from lightning_gsir.errors import UserError, some

COLUMNS = {  # each with the other names that it goes by
    "video": ("video_file", "video_path", "video_name", "video_id", "file", "filename", "file_name", "動画"),
    "id": ("recipe", "recipe_id"),
    "split": ("subset",),
    "group": (),
    "title": (),
    "language": (),
    "ingredients": ("ingredient", "ingredient_list", "材料"),
    "step": ("step_number", "step_no", "step_index"),
    "start": ("begin", "開始"),
    "end": ("stop", "終了"),
    "text": ("sentence", "caption", "instruction", "instructions", "description", "step_text", "手順"),
    "image": ("photo", "picture"),
    "action": ("verb",),
    "object": (),
    "destination": (),
    "before": (),
    "after": (),
    "object_from": (),
    "destination_from": (),
}
TIME_COLUMNS = ("start", "end", "before", "after")
_MEANINGS = {spelling: name for name, others in COLUMNS.items() for spelling in (name, *others)}
_TIME_WORDS = {"time", "timestamp", "s", "sec", "secs", "second", "seconds", "in", "h", "hh", "m", "mm", "ss"}


def named_columns(cells: list[str]) -> int:
    return len({_meaning(cell) for cell in cells} - {None})


def column_places(table: Table) -> dict[str, int]:
    """Each known column's place. A misspelt name is refused, and the user is told of any other that is left out."""
    places: dict[str, int] = {}
    others = []
    for place, cell in enumerate(table.header):
        if name := _meaning(cell):
            if (first := places.setdefault(name, place)) != place:
                raise UserError(
                    f"{table.where()}: the columns '{table.header[first]}' and '{cell}' both give '{name}'. Rename one."
                )
        elif cell or any(table.header[place:]):
            others.append(cell or f"the unnamed column {place + 1}")
    unused = [spelling for spelling, name in _MEANINGS.items() if name not in places]
    for cell in others:
        first_word = "".join(_words(cell)[:1])
        if first_word in TIME_COLUMNS and first_word not in places:
            raise UserError(f"{table.where()}: cannot read '{cell}'. Give '{first_word}', in seconds or as mm:ss.")
        if near := get_close_matches("_".join(_words(cell)), unused, n=1, cutoff=0.74):
            raise UserError(
                f"{table.where()}: unknown column '{cell}'. Did you mean '{_MEANINGS[near[0]]}'? If not, rename it."
            )
    if others:
        note(f"{table.where()}: these columns are not used: {some(others, 10)}.")
    return places


def _meaning(cell: str) -> str | None:
    """`Start time (s)`, `startTime` and `START` all mean `start`."""
    words = _words(cell)
    name = _MEANINGS.get("_".join(words))
    without_units = _MEANINGS.get("_".join(word for word in words if word not in _TIME_WORDS))
    return name or (without_units if without_units in TIME_COLUMNS else None)


def _words(cell: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", cell[:100]))
    return [word for word in re.findall(r"[^\W_]+", spaced.lower()) if word != "optional"]
