"""What the names in a spreadsheet's header mean."""

import re
import unicodedata
from dataclasses import replace
from difflib import get_close_matches
from itertools import chain, islice, repeat

from lightning_gsir.console import note
from lightning_gsir.datasets.spreadsheet.cells import CLOCK_OF_HOURS, CLOCK_OF_MINUTES, FRAMES, FULL_CLOCK, UNITS
from lightning_gsir.datasets.spreadsheet.tables import Table
from lightning_gsir.errors import UserError, some

COLUMNS = {  # each with the other names that it goes by
    "video": "video_file video_path video_name video_id file filename file_name 動画",
    "id": "recipe recipe_id",
    "split": "subset",
    "group": "",
    "title": "",
    "language": "",
    "ingredients": "ingredient ingredient_list 材料",
    "step": "step_number step_no step_index",
    "start": "begin 開始",
    "end": "stop 終了",
    "duration": "",
    "text": "sentence caption instruction instructions description step_text 手順",
    "image": "photo picture",
    "action": "verb",
    "object": "",
    "destination": "",
    "before": "",
    "after": "",
    "object_from": "",
    "destination_from": "",
}
_STAND_INS = {  # names that count only where the sheet has none of those above
    "video": "clip vidéo vídeo datei fichier archivo 视频 ファイル",
    "language": "lang sprache langue idioma 言語 语言",
    "ingredients": "zutaten ingrédients ingredientes ingredienti 食材 原料",
    "start": "time timestamp timecode from in onset anfang beginn von début inicio início inizio 开始",
    "end": "to out until finish offset ende bis fin fim fine 结束",
    "duration": "length dur dauer durée duración duração durata 長さ 时长",
    "text": "narration annotation beschreibung anweisung texte texto testo 作り方 説明 步骤",
}
TIME_COLUMNS = ("start", "end", "duration", "before", "after")
_PAIRED = {"start": "end", "end": "start", "before": "after", "after": "before"}
_MEANINGS = {spelling: name for name, others in COLUMNS.items() for spelling in (name, *others.split())}
_ALL_MEANINGS = _MEANINGS | {spelling: name for name, others in _STAND_INS.items() for spelling in others.split()}
_FILLERS = {"time", "timestamp", "timecode", "tc", "in", "number", "no", "index"}
_CLOCKS = {("h", "min"): CLOCK_OF_HOURS, ("min", "s"): CLOCK_OF_MINUTES}


def named_columns(cells: list[str]) -> set[str]:
    return {name for cell in cells if (name := _meaning(cell))}


def with_units_in_header(table: Table) -> Table:
    """Units may have a row of their own, under the names."""
    rows = iter(table.rows)
    first = list(islice(rows, 1))
    cells = first[0][1] if first else []
    header = [
        f"{name} {cell}" if _meaning(name) in TIME_COLUMNS and _unit(cell) and not _without_units(cell) else name
        for name, cell in zip(table.header, chain(cells, repeat("")), strict=False)
    ]
    return replace(table, header=header, rows=chain(first, rows) if header == table.header else rows)


def column_places(table: Table) -> dict[str, int]:
    """Each known column's place. A misspelt name is refused, and the user is told of any other that is left out."""
    candidates: dict[str, list[int]] = {}
    for place, cell in enumerate(table.header):
        if name := _meaning(cell):
            candidates.setdefault(name, []).append(place)
    places = {name: _best_place(table, name, own) for name, own in candidates.items()}
    if "start" in places and not _is_plain_name(table.header[places["start"]]) and "action" in places:
        del places["start"]  # a lone `time` beside a change may be either of its pictures
    if "end" in places or "start" not in places:
        places.pop("duration", None)  # it may well be the video's
    last = max(place for place, cell in enumerate(table.header) if cell)
    others = [
        cell or f"the unnamed column {place + 1}"
        for place, cell in enumerate(table.header[: last + 1])
        if place not in places.values()
    ]
    for cell in others:
        if not _meaning(cell):
            _refuse_near_miss(table, cell, places)
    if others:
        note(f"{table.where()}: these columns are not used: {some(others, 10)}.")
    return places


def column_units(table: Table, places: dict[str, int]) -> dict[str, str | None]:
    """The unit of each column of times. `start (min)` also speaks for a plain `end`."""
    own = {name: _unit(table.header[places[name]]) for name in TIME_COLUMNS if name in places}
    units = {name: unit or own.get(_PAIRED.get(name, "")) for name, unit in own.items()}
    if own.get("duration", "") is None and units["start"] in ("ms", "min", "h", FRAMES):
        raise UserError(
            f"{table.where()}: '{table.header[places['duration']]}' may be in {units['start']} or in seconds. "
            f"Name its unit, as in 'duration ({units['start']})'."
        )
    return units


def _best_place(table: Table, name: str, places: list[int]) -> int:
    """Many data sets give both a time and a frame. The time needs no video."""

    def rank(place: int) -> tuple[bool, bool]:
        return not _is_plain_name(table.header[place]), _unit(table.header[place]) == FRAMES

    best, *others = sorted(places, key=rank)
    if others and rank(others[0]) == rank(best):
        raise UserError(
            f"{table.where()}: the columns '{table.header[best]}' and '{table.header[others[0]]}' both give '{name}'. "
            "Rename one."
        )
    return best


def _refuse_near_miss(table: Table, cell: str, places: dict[str, int]) -> None:
    given = {*places, "duration"} if "end" in places or "start" not in places else places.keys()
    first_word = "".join(_words(cell)[:1])
    if first_word in TIME_COLUMNS and first_word not in given:
        raise UserError(f"{table.where()}: cannot read '{cell}'. Give '{first_word}', in s, ms, min, h or frames.")
    unused = [spelling for spelling, name in _MEANINGS.items() if name not in given]
    if near := get_close_matches(_without_units(cell), unused, n=1, cutoff=0.74):
        raise UserError(
            f"{table.where()}: unknown column '{cell}'. Did you mean '{_MEANINGS[near[0]]}'? If not, rename it."
        )


def _meaning(cell: str, meanings: dict[str, str] = _ALL_MEANINGS) -> str | None:
    """`Start time (s)`, `startTime` and `START` all mean `start`."""
    words = _words(cell)
    timed = meanings.get(_without_units(cell) or "".join(words[:1]))
    return meanings.get("_".join(words)) or (timed if timed in TIME_COLUMNS else None)


def _is_plain_name(cell: str) -> bool:
    return _meaning(cell, _MEANINGS) is not None


def _without_units(cell: str) -> str:
    return "_".join(word for word in _words(cell) if word not in _FILLERS and word not in UNITS)


def _unit(cell: str) -> str | None:
    units = tuple(UNITS[word] for word in _words(cell) if word in UNITS)
    if len(units) < 2:
        return units[0] if units else None
    return FULL_CLOCK if units[:3] == ("h", "min", "s") else _CLOCKS.get((units[0], units[1]), units[-1])


def _words(cell: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", cell[:100]))
    spaced = re.sub(r"(?<=開始|終了|开始|结束)(?:時刻|時間|时间)?", " ", spaced)  # "start time" is one word there
    return [word for word in re.findall(r"[^\W_]+", spaced.lower()) if word != "optional"]
