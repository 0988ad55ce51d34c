"""The `.json`, `.tsv` and `.csv` of Whisper's command, of whisper.cpp and of transformers' pipeline."""

import re
from pathlib import Path

from pydantic import AliasPath, BaseModel, Field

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


class _Chunk(BaseModel, defer_build=True):
    timestamp: tuple[float, float | None]  # the last may have no end
    text: str


class _PipelineTranscript(BaseModel, defer_build=True):
    chunks: list[_Chunk]


class _CppSegment(BaseModel, defer_build=True):
    start: float = Field(validation_alias=AliasPath("offsets", "from"))  # milliseconds
    end: float = Field(validation_alias=AliasPath("offsets", "to"))
    text: str


class _CppTranscript(BaseModel, defer_build=True):
    transcription: list[_CppSegment]
    language: str | None = Field(None, validation_alias=AliasPath("result", "language"))


def is_whisper_table(text: str) -> bool:
    """Its header names no unit. The lengths of its lines tell it from a user's own sheet in seconds."""
    header, *rows = [line.strip() for line in text.split("\n") if line.strip()] or [""]
    long = sum(int(row[2]) - int(row[1]) > _LONGEST_IN_SECONDS for row in map(_ROW.fullmatch, rows) if row)
    return header in ("start\tend\ttext", "start,end,text") and (not rows or 3 * long > len(rows))


def is_whisper_json(text: str) -> bool:
    return bool(re.match(r'\s*\{\s*"(text|segments|chunks|systeminfo)"', text))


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
    values = read_json(path)
    values = values if isinstance(values, dict) else {"segments": values}
    if "chunks" in values:
        chunks = validated(_PipelineTranscript, values, str(path)).chunks
        return Track([Cue(f"chunks[{i}]", *chunk.timestamp, [chunk.text]) for i, chunk in enumerate(chunks)])
    if "transcription" in values:
        cpp = validated(_CppTranscript, values, str(path))
        parts = enumerate(cpp.transcription)
        return Track(
            [Cue(f"transcription[{i}]", p.start / 1000, p.end / 1000, [p.text]) for i, p in parts], cpp.language
        )
    transcript = validated(_Transcript, values, str(path))
    cues = [Cue(f"segments[{i}]", part.start, part.end, [part.text]) for i, part in enumerate(transcript.segments)]
    return Track(cues, transcript.language)
