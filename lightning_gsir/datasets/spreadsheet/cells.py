"""Times and lists as people type them into a spreadsheet."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

from lightning_gsir.text.lists import separators_of, split_list

FRAMES, CLOCK_OF_HOURS, CLOCK_OF_MINUTES, FULL_CLOCK = "frames", "hh:mm", "mm:ss", "hh:mm:ss"
SECONDS_IN = {"ms": 0.001, "s": 1.0, "min": 60.0, "h": 3600.0}
UNITS = {  # each spelling's unit
    spelling: unit
    for unit, spellings in {
        "ms": "ms msec msecs milli millis millisecond milliseconds millisekunden millisecondes ミリ秒 毫秒",
        "s": "s ss sec secs second seconds sek sekunden secondes seg segundos secondi 秒",
        "min": "m mm min mins minute minutes minuten minutos minuti 分 分钟",
        "h": "h hh hr hrs hour hours std stunden heures horas 時間 小时",
        FRAMES: "f ff frame frames フレーム 帧",
    }.items()
    for spelling in spellings.split()
}

_CLOCK = re.compile(r"(?:(\d{1,6}):(?=[0-5]?\d:))?(\d{1,6}):([0-5]?\d(?:[.,]\d+)?)")
_TIMECODE = re.compile(r"(\d\d?)[:;]([0-5]\d)[:;]([0-5]\d)([:;])(\d{1,3})")
_NUMBER = re.compile(r"(-?[\d.,' ]*\d(?:e[-+]?\d{1,2})?)\.?\s*([^\W\d]*)\.?")
_PART = r"(?:(\d{{1,6}}(?:\.\d+)?)\s*(?:{})\s*)?"
_PARTS = re.compile(
    "".join(_PART.format("|".join(name for name in UNITS if UNITS[name] == unit)) for unit in ("h", "min", "s"))
)
_GROUPED = re.compile(r"[1-9]\d{0,2}([.,' ])\d{3}(?:\1\d{3})*(?:(?!\1)[.,](\d+))?")


@dataclass(frozen=True)
class FrameTime:
    """A timecode, or with no `seconds` a frame's number from 0. It takes the video's frame rate to read."""

    frames: float
    seconds: int | None = None
    drop_frame: bool = False

    def at(self, rate: float) -> float:
        """In seconds. A timecode counts whole frames, so at 29.97 a second it runs slow unless it drops numbers."""
        if self.seconds is None:
            return round(self.frames / rate, 6)
        counted = max(round(rate), 1)
        if self.frames >= counted:
            raise ValueError(f"the video has {rate:g} frames a second, so no timecode ends in {self.frames:g}")
        if abs(rate * 1.001 - counted) > 0.005:
            return round(self.seconds + self.frames / rate, 6)
        minutes = self.seconds // 60
        dropped = counted // 15 * (minutes - minutes // 10) if self.drop_frame else 0
        return round((self.seconds * counted + self.frames - dropped) / rate, 6)


class Times:
    """Reads the times of one table. Its other cells settle whether 1,500 and 1.500 are near 1 or over 1,000."""

    def __init__(self, cells: Iterable[str], delimiter: str | None = None) -> None:
        cells = [_plain(cell) for cell in cells]
        marks = {match[1] for cell in cells if (match := re.search(r"\d([.,])(\d{1,2}|\d{4,})\s*[^\W\d]*$", cell))}
        marks |= {match[1] for cell in cells if (match := re.match(r"(?:0|\d{4,})([.,])\d", cell))}
        commas = any(re.fullmatch(r"\d+,\d+", cell) for cell in cells)
        self._shows_decimals = bool(marks)
        self._decimal_marks = marks or {"," if delimiter == ";" and commas else "."}
        clocks = [cell for cell in cells if cell.count(":") == 2]
        self._whole_minutes = len(clocks) > 1 and all(re.search(r":00(\.0+)?$", cell) for cell in clocks)

    def seconds(self, cell: str, unit: str | None = None) -> float | FrameTime | None:
        """From 90.5, 90,5, 1:30.5, 0:01:30,5 or 1m30s. `None` for any other text, and `ValueError` where in doubt.

        `unit` is what the column's header says. A cell's own unit wins.
        """
        text = _plain(cell)
        if code := _TIMECODE.fullmatch(text):
            return FrameTime(int(code[5]), 3600 * int(code[1]) + 60 * int(code[2]) + int(code[3]), code[4] == ";")
        if (match := _NUMBER.fullmatch(text)) and (not match[2] or match[2] in UNITS):
            return self._amount(cell, match[1], UNITS.get(match[2], unit or "s"))
        if not (match := _CLOCK.fullmatch(text) or (_PARTS.fullmatch(text) if text else None)):
            return None
        hours, minutes, seconds = (float(part.replace(",", ".")) for part in match.groups("0"))
        if text.count(":") == 1 and unit in ("h", CLOCK_OF_HOURS):
            hours, minutes, seconds = minutes, seconds, 0
        elif hours and ":" in text and self._whole_minutes and unit not in ("h", CLOCK_OF_HOURS, FULL_CLOCK):
            if unit != CLOCK_OF_MINUTES:
                raise ValueError(f"'{cell}' may be a spreadsheet's misreading of mm:ss. Write the times in seconds")
            hours, minutes, seconds = 0, hours, minutes
        return round(3600 * hours + 60 * minutes + seconds, 6)

    def _amount(self, cell: str, number: str, unit: str) -> float | FrameTime | None:
        if grouped := _GROUPED.fullmatch(number):
            whole_units = unit == FRAMES or (unit == "ms" and grouped[1] == ",")
            if grouped[2] or grouped[1] in "' " or number.count(grouped[1]) > 1 or whole_units:
                number = number.replace(grouped[1], "")
            elif grouped[1] not in self._decimal_marks or (unit == "ms" and not self._shows_decimals):
                raise ValueError(f"'{cell}' may have decimals or thousands. Write it as mm:ss, or without that mark")
        try:
            amount = float(number.replace(",", "."))
        except ValueError:
            return None
        if unit == FRAMES:
            return FrameTime(amount)
        if unit not in SECONDS_IN and amount and (unit == CLOCK_OF_HOURS or not number.isdigit()):
            raise ValueError(f"'{cell}' is not written as {unit}, as its column says. Write it with a colon")
        return round(amount * SECONDS_IN.get(unit, 1), 6)


def list_separators(column: Iterable[str]) -> str:
    """What parts the items in every cell of a column, so that a cell with one item keeps its commas."""
    return separators_of(cell for cell in column if not _is_code(cell))


def list_items(cell: str, separators: str | None = None) -> list[str]:
    if not _is_code(cell):
        return split_list(cell, separators)
    quoted = re.findall(r"\"([^\"]*)\"|'([^']*)'", cell)
    return [double or single for double, single in quoted if double or single] or split_list(cell.strip("[]"))


def _is_code(cell: str) -> bool:
    """As pandas and JSON write a list."""
    return cell.startswith("[") and cell.endswith("]")


def _plain(cell: str) -> str:
    return unicodedata.normalize("NFKC", cell).lower().strip()
