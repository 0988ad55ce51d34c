"""The `.json` and `.tsv` that Whisper's command writes beside its subtitles, and whisper.cpp's `.csv`."""

import re
from pathlib import Path

from pydantic import BaseModel

from lightning_gsir.datasets.cues.cue import Cue, Track
from lightning_gsir.errors import UserError
from lightning_gsir.files import read_json, read_text
from lightning_gsir.schema import validated

_ROW = re.compile(r'(\d{1,9})[\t,] ?(\d{1,9})(?:\t(.*)|, ?"(.*)"|,(.*))?')
_LONGEST_IN_SECONDS = 499  # no line of speech lasts longer


class _Segment(BaseModel, defer_build=True):
    start: float
    end: float
    text: str


class _Transcript(BaseModel, defer_build=True):
    segments: list[_Segment]
    language: str | None = None


def is_whisper_table(text: str) -> bool:
    """Its header names no unit. The lengths of its lines tell it from a user's own sheet in seconds."""
    header, *rows = [line.strip() for line in text.split("\n") if line.strip()] or [""]
    long = sum(int(row[2]) - int(row[1]) > _LONGEST_IN_SECONDS for row in map(_ROW.fullmatch, rows) if row)
    return header in ("start\tend\ttext", "start,end,text") and (not rows or 3 * long > len(rows))


def is_whisper_json(text: str) -> bool:
    return bool(re.match(r'\s*\{\s*"(text|segments)"', text))


def read_whisper_table(path: Path) -> Track:
    if not is_whisper_table(text := read_text(path)):
        raise UserError(f"{path}: not Whisper's table of start, end and text in milliseconds. Give an SRT file.")
    cues = []
    for number, line in [(n, line.strip()) for n, line in enumerate(text.split("\n"), 1) if line.strip()][1:]:
        if not (row := _ROW.fullmatch(line)):
            raise UserError(f"{path}, line {number}: give the start and end in milliseconds and then the text.")
        cues.append(Cue(f"line {number}", int(row[1]) / 1000, int(row[2]) / 1000, ["".join(row.groups("")[2:])]))
    return Track(cues)


def read_whisper_json(path: Path) -> Track:
    transcript = validated(_Transcript, read_json(path), str(path))
    cues = [Cue(f"segments[{i}]", part.start, part.end, [part.text]) for i, part in enumerate(transcript.segments)]
    return Track(cues, transcript.language)
