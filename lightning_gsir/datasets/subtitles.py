"""Steps from a file of subtitles, chapters or ELAN annotations: one for each cue."""

from bisect import bisect_right
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from lightning_gsir import limits
from lightning_gsir.console import note
from lightning_gsir.datasets.cues.chapters import is_chapters, read_chapters
from lightning_gsir.datasets.cues.cue import Cue, Track
from lightning_gsir.datasets.cues.elan import read_elan
from lightning_gsir.datasets.cues.rolling import unrolled
from lightning_gsir.datasets.cues.srt import read_srt
from lightning_gsir.datasets.cues.styled import read_styled
from lightning_gsir.datasets.cues.whisper import (
    is_whisper_json,
    is_whisper_table,
    read_whisper_json,
    read_whisper_table,
)
from lightning_gsir.datasets.first_lines import first_lines
from lightning_gsir.errors import UserError, some
from lightning_gsir.schema import Step, validated
from lightning_gsir.text.recipe_words import join_lines

_READERS: dict[str, Callable[[Path], Track]] = {
    **dict.fromkeys((".srt", ".vtt", ".sbv"), read_srt),
    **dict.fromkeys((".ass", ".ssa", ".ttml"), read_styled),
    ".eaf": read_elan,
    ".json": read_whisper_json,
    **dict.fromkeys((".tsv", ".csv"), read_whisper_table),
    ".txt": read_chapters,
}
# Files with these suffixes have other uses too, so their first lines decide.
_HOLDS_CUES = {".json": is_whisper_json, ".tsv": is_whisper_table, ".csv": is_whisper_table, ".txt": is_chapters}
SUBTITLE_SUFFIXES = tuple(suffix for suffix in _READERS if suffix not in _HOLDS_CUES)
_ROUNDING = 0.05  # seconds


def holds_cues(path: Path) -> bool:
    suffix = path.suffix.lower()
    return _HOLDS_CUES[suffix](first_lines(path)) if suffix in _HOLDS_CUES else suffix in SUBTITLE_SUFFIXES


def read_subtitles(path: Path, duration: float | None = None) -> list[Step]:
    """The cues in order of time, each on one line and without styling. A cue with no text gives only its times.

    With the video's `duration`, no step goes past it, and the last of a list of chapters ends there.
    """
    return steps_and_language(path, duration)[0]


def steps_and_language(path: Path, duration: float | None) -> tuple[list[Step], str | None]:
    """The language is the one that the file's text states, if any."""
    track = read_track(path)
    cues = cues_in_order(path, track.cues, duration)
    if duration is not None:
        cues = _within(path, cues, duration)
    if len(cues) > limits.STEPS:
        raise UserError(f"{path}: more cues than the limit of {limits.STEPS:,} steps. Give one cue a step.")
    steps = [
        validated(Step, {"text": join_lines(c.lines) or None, "start": c.start, "end": c.end}, f"{path}, {c.where}")
        for c in cues
    ]
    return steps, track.language


def read_track(path: Path) -> Track:
    if not (read := _READERS.get(path.suffix.lower())):
        raise UserError(f"{path}: not a subtitle file. Give one of {', '.join(_READERS)}.")
    return read(path)


def cues_in_order(path: Path, cues: list[Cue], duration: float | None) -> list[Cue]:
    """Each once, and with an end; but the last of a list of chapters has none without the video's `duration`."""
    if not cues:
        raise UserError(f"{path}: no cues. Each needs its times, as in 00:00:01,000 --> 00:00:04,000.")
    cues = [replace(cue, lines=[" ".join(line.split()) for line in cue.lines if line.strip()]) for cue in cues]
    return _with_ends(unrolled(sorted(_timed(path, cues), key=lambda cue: cue.start)), duration)


def _timed(path: Path, cues: list[Cue]) -> list[Cue]:
    """Without the cues that end before they start, or were left at 0:00 by a program that could not time them."""
    first = cues[0]
    alike = all((cue.start, cue.end) == (first.start, first.end) for cue in cues)
    if alike and (first.start == first.end or (len(cues) > 1 and not (first.start and first.end))):
        raise UserError(f"{path}: the cues have no times; all are at {first.start:g} s. Give each its own times.")
    kept: list[Cue] = []
    faulty: list[Cue] = []
    for cue in cues:
        untimed = cue.end == 0 and kept and kept[-1].end != 0
        (faulty if untimed or (cue.end is not None and cue.end < cue.start) else kept).append(cue)
    if not kept:
        raise UserError(f"{path}, {first.where}: the cue ends before it starts. Mend its times.")
    if faulty:
        note(f"{path}: left out {_named(faulty)}: a cue must end after it starts.")
    return kept


def _with_ends(cues: list[Cue], duration: float | None) -> list[Cue]:
    starts = [cue.start for cue in cues]
    ends = [*starts, duration]
    return [replace(cue, end=ends[bisect_right(starts, cue.start)]) if cue.end is None else cue for cue in cues]


def _within(path: Path, cues: list[Cue], duration: float) -> list[Cue]:
    """Transcribers often time the last lines past the end. Where most lines are, the file is another video's."""
    if late := [cue for cue in cues if cue.start >= duration]:
        if 2 * len(late) > len(cues):
            raise UserError(
                f"{path}, {late[0].where}: the time {late[0].start:g} s is outside the video, which ends at "
                f"{duration:g} s, and so are most cues. Check that the file belongs to this video."
            )
        note(f"{path}: left out {_named(late)}, after the video's end at {duration:g} s.")
    cues = cues[: len(cues) - len(late)]
    if overrunning := [cue for cue in cues if (cue.end or 0) > duration + _ROUNDING]:
        note(f"{path}: cut {_named(overrunning)} at the video's end, {duration:g} s.")
    return [replace(cue, end=min(cue.end or 0, duration)) for cue in cues]


def _named(cues: list[Cue]) -> str:
    return some(f"{cue.where} ({join_lines(cue.lines)[:40]!r})" for cue in cues)
