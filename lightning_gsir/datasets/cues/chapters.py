"""Chapters as they are typed under a video: `0:21 Mix`, a line each."""

import re
from pathlib import Path

from lightning_gsir.console import note
from lightning_gsir.datasets.cues.cue import Cue, Track
from lightning_gsir.errors import UserError, some
from lightning_gsir.files import read_text

_CLOCK = r"(?:\d{1,2}:)?\d{1,3}:[0-5]\d(?:[.,]\d{1,3})?"
_TIMES = rf"[(\[]?(?P<start>{_CLOCK})(?: ?(?:[-–—~]|to|-->)? ?(?P<end>{_CLOCK}))?[)\]]?"
_MARKER, _DASH = r"(?:[^\w(\[]{1,4}|\d{1,3}[.)] )?", " -–—:|,"
_TIME_FIRST = re.compile(rf"{_MARKER}{_TIMES}(?!:?\d)(?P<text>.*)")
_TIME_LAST = re.compile(rf"{_MARKER}(?P<text>.{{1,200}}?)(?<![\d:]){_TIMES}")
_MEANT_AS_TIME = re.compile(r"[(\[]?\d+[:.;]\d")


def is_chapters(text: str) -> bool:
    """Whether most lines have a time, or the first times start from 0:00, as they do amid a video's description."""
    lines = _lines(text)
    starts = [_seconds(match["start"]) for match in _matches(lines).values()]
    return len(starts) > 1 and starts == sorted(starts) and (starts[0] == 0 or 2 * len(starts) > len(lines))


def read_chapters(path: Path) -> Track:
    lines = _lines(read_text(path))
    if not (matches := _matches(lines)):
        raise UserError(f"{path}: no times. Start each line with one, as in '0:21 Mix the salad'.")
    first, last = min(matches), max(matches)
    cues: list[Cue] = []
    left_out = []
    for number, line in lines.items():
        if match := matches.get(number):
            end = _seconds(match["end"]) if match["end"] else None
            text = match["text"].strip(_DASH)
            cues.append(Cue(f"line {number}", _seconds(match["start"]), end, [text] if text else []))
        elif cues and not cues[-1].lines:  # a copied transcript has each time on a line of its own
            cues[-1].lines.append(line)
        elif _MEANT_AS_TIME.match(line) and first - 1 <= number <= last + 1:
            raise UserError(f"{path}, line {number}: cannot read the time in {line[:40]!r}. Write it as 1:05.")
        else:
            left_out.append(f"line {number}")
    if left_out:
        note(f"{path}: left out {some(left_out)}, with no time.")
    return Track(cues)


def _lines(text: str) -> dict[int, str]:
    lines = enumerate(text.replace("：", ":").split("\n"), 1)
    return {number: " ".join(line.split()) for number, line in lines if line.strip()}


def _matches(lines: dict[int, str]) -> dict[int, re.Match[str]]:
    """A file has its times at one end of the lines. A time at the other end is part of the text."""
    found = [{n: m for n, line in lines.items() if (m := form.fullmatch(line))} for form in (_TIME_FIRST, _TIME_LAST)]
    return max(found, key=len)


def _seconds(clock: str) -> float:
    parts = reversed(clock.replace(",", ".").split(":"))
    return round(sum(float(part) * 60**place for place, part in enumerate(parts)), 3)
