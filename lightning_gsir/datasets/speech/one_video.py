"""One video's transcript: subtitles, Whisper's files or plain text."""

import re
from dataclasses import replace
from pathlib import Path

from lightning_gsir.datasets.companions import language_in_name
from lightning_gsir.datasets.cues.cue import Cue, Track
from lightning_gsir.datasets.cues.srt import read_srt
from lightning_gsir.datasets.speech.sound_tags import without_sound_tags
from lightning_gsir.datasets.speech.spoken import Spoken
from lightning_gsir.datasets.subtitles import SUBTITLE_SUFFIXES, cues_in_order, holds_cues, read_track
from lightning_gsir.errors import UserError
from lightning_gsir.files import read_json, read_text
from lightning_gsir.schema import Utterance, validated
from lightning_gsir.text.language import stated_language
from lightning_gsir.text.recipe_words import join_lines

SUFFIXES = (".json", *SUBTITLE_SUFFIXES, ".tsv", ".csv", ".txt")  # those that tell most come first
_SRT_TIMES = re.compile(r"^[\d:.,]+ *--> *[\d:.,]+ *$", re.MULTILINE)
_EMPTY_SUBTITLES = re.compile(r"\s*(?:WEBVTT.*(?:\n\w+: .*)*\s*)?")
_CHARACTERS_A_SECOND = 14  # of ordinary talk


def read_transcript(file: Path) -> Spoken:
    """A file with no lines, as Whisper writes for a silent video, is no mistake."""
    if file.suffix.lower() not in SUFFIXES:
        raise UserError(f"{file}: not a transcript. Give one of {', '.join(SUFFIXES)}, a folder of them, or a corpus.")
    track = _track_or_text(file)
    if isinstance(track, str):
        said = enumerate(map(without_sound_tags, track.split("\n")), 1)
        lines = [validated(Utterance, {"text": text}, f"{file}, line {number}") for number, text in said if text]
        return Spoken(lines, language_in_name(file, None))
    language = stated_language(track.language or "") or language_in_name(file, None)
    if not track.cues and file.suffix.lower() not in (".srt", ".vtt", ".sbv"):
        return Spoken([])
    return Spoken(timed_lines(file, cues_in_order(file, list(map(_forward, track.cues)), None)), language)


def timed_lines(file: Path, cues: list[Cue]) -> list[Utterance]:
    lines = []
    for cue in cues:
        if text := without_sound_tags(join_lines(cue.lines)):
            end = round(cue.start + len(text) / _CHARACTERS_A_SECOND, 2) if cue.end is None else max(cue.end, cue.start)
            lines.append(validated(Utterance, {"text": text, "start": cue.start, "end": end}, f"{file}, {cue.where}"))
    return lines


def _track_or_text(file: Path) -> Track | str:
    suffix, text = file.suffix.lower(), read_text(file)
    if _EMPTY_SUBTITLES.fullmatch(text):
        return ""
    if suffix == ".txt":
        return read_srt(file) if _SRT_TIMES.search(text) else read_track(file) if holds_cues(file) else text
    if suffix == ".json" and isinstance(values := read_json(file), dict):
        has_times = not values.keys().isdisjoint(("segments", "chunks", "transcription"))
        if not has_times and isinstance(values.get("text"), str):
            return values["text"]
    return read_track(file)


def _forward(cue: Cue) -> Cue:
    """At the edge of a window, Whisper may end a line before it starts. Its words were said all the same."""
    return replace(cue, end=None) if cue.end is not None and cue.end < cue.start else cue
