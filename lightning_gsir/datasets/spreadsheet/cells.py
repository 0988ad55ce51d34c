"""Times and lists as people type them into a spreadsheet."""

import re
import unicodedata
from collections.abc import Iterable

_CLOCK = re.compile(r"(?:(\d{1,6}):(?=[0-5]?\d:))?(\d{1,6}):([0-5]?\d(?:[.,]\d+)?)")
_SECONDS = re.compile(r"(-?[\d.,' ]*\d(?:e[-+]?\d{1,2})?)\.?\s*(?:s|secs?|seconds?|秒)?")
_UNITS = re.compile(r"(?:(\d{1,6})\s*(?:h|時間)\s*)?(?:(\d{1,6})\s*(?:m|min|分)\s*)?(?:(\d{1,6})\s*(?:s|sec|秒))?")
_GROUPED = re.compile(r"[1-9]\d{0,2}([.,' ])\d{3}(?:(?!\1)[.,](\d+))?")
_LIST_ITEM = r"(?:\([^()]*\)|（[^（）]*）|(?<=\d),(?=\d)|[^{}])+"


class Times:
    """Reads the times of one table. Its other cells settle whether 1,500 and 1.500 are near 1 or over 1,000."""

    def __init__(self, cells: Iterable[str], delimiter: str | None = None) -> None:
        cells = [_plain(cell) for cell in cells]
        marks = {match[1] for cell in cells if (match := re.search(r"\d([.,])(\d{1,2}|\d{4,})\s*s?$", cell))}
        marks |= {match[1] for cell in cells if (match := re.match(r"(?:0|\d{4,})([.,])\d", cell))}
        commas = any(re.fullmatch(r"\d+,\d+", cell) for cell in cells)
        self._decimal_marks = marks or {"," if delimiter == ";" and commas else "."}
        clocks = [cell for cell in cells if cell.count(":") == 2]
        self._whole_minutes = len(clocks) > 1 and all(re.search(r":00(\.0+)?$", cell) for cell in clocks)

    def seconds(self, cell: str) -> float | None:
        """From 90.5, 90,5, 1:30.5, 0:01:30,5 or 1m30s. `None` for any other text, and `ValueError` where in doubt."""
        text = _plain(cell)
        if match := _CLOCK.fullmatch(text) or (text and _UNITS.fullmatch(text)):
            hours, minutes, seconds = (float(part.replace(",", ".")) for part in match.groups("0"))
            if hours and ":" in text and self._whole_minutes:
                raise ValueError(f"'{cell}' may be a spreadsheet's misreading of mm:ss. Write the times in seconds")
            return round(3600 * hours + 60 * minutes + seconds, 6)
        if not (match := _SECONDS.fullmatch(text)):
            return None
        number = match[1]
        if grouped := _GROUPED.fullmatch(number):
            if grouped[2] or grouped[1] in "' ":
                number = number.replace(grouped[1], "")
            elif grouped[1] not in self._decimal_marks:
                raise ValueError(f"'{cell}' may have decimals or thousands. Write it as mm:ss, or without that mark")
        try:
            return float(number.replace(",", "."))
        except ValueError:
            return None


def list_items(cell: str) -> list[str]:
    """Parted by semicolons, bars or new lines, or with none of those by commas; never within brackets or a number."""
    if re.fullmatch(r"\[.*\]", cell, re.DOTALL):  # as pandas and JSON write a list
        quoted = re.findall(r"\"([^\"]*)\"|'([^']*)'", cell)
        return [double or single for double, single in quoted if double or single] or list_items(cell[1:-1].strip("[]"))
    for separators in ";|\n；", ",、，":
        items = [item.strip() for item in re.findall(_LIST_ITEM.format(separators), cell) if item.strip()]
        if len(items) > 1:
            break
        cell = "".join(items)
    return items


def _plain(cell: str) -> str:
    return unicodedata.normalize("NFKC", cell).lower().strip()
