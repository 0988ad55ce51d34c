"""The subtitles of the VALUE benchmark (Li et al. 2021): `{"vid_name": …, "sub": [{"text", "start", "end"}]}` a line.

YouCook2 is there as clips, of which `ID_3` is step 3 of the video `ID`. VidIL's copy is one object of their texts.
"""

import re
from collections import defaultdict
from collections.abc import Container
from pathlib import Path

from pydantic import BaseModel, RootModel

from lightning_gsir.datasets.cues.cue import Cue
from lightning_gsir.datasets.first_lines import first_lines
from lightning_gsir.datasets.speech.one_video import timed_lines
from lightning_gsir.datasets.speech.sound_tags import without_sound_tags
from lightning_gsir.datasets.speech.spoken import Spoken
from lightning_gsir.errors import UserError
from lightning_gsir.files import read_json, read_json_lines
from lightning_gsir.schema import Utterance, validated

_START_OF_LINES = re.compile(r'\s*\{[^{\n]*"(?:sub"\s*:\s*\[|vid_name")')
_START_OF_TEXTS = re.compile(r'\s*\{\s*"[^"]+_\d+"\s*:\s*\[\s*["\]]')
_CLIP = re.compile(r"(.+)_(\d{1,3})")


class _Subtitle(BaseModel, defer_build=True):
    text: str
    start: float
    end: float


class _Video(BaseModel, defer_build=True, coerce_numbers_to_str=True):
    vid_name: str
    sub: list[_Subtitle]


class _Texts(RootModel[dict[str, list[str]]], defer_build=True): ...


def is_value(file: Path) -> bool:
    start = first_lines(file) if file.suffix.lower() in (".json", ".jsonl") else ""
    return bool(_START_OF_LINES.match(start) or _START_OF_TEXTS.match(start))


def read_value(file: Path, ids: Container[str]) -> dict[str, Spoken]:
    """By video. A name such as `ID_3` is a clip of a video, unless it is one of the `ids` itself."""
    videos, clips = {}, defaultdict[str, dict[int, list[Utterance]]](dict)
    for name, lines in _lines_by_name(file).items():
        if name not in ids and (clip := _CLIP.fullmatch(name)):
            clips[clip[1]][int(clip[2])] = lines
        else:
            videos[name] = Spoken(lines)
    return {name: _by_step(own) for name, own in clips.items()} | videos


def _lines_by_name(file: Path) -> dict[str, list[Utterance]]:
    if _START_OF_TEXTS.match(first_lines(file)):
        return {
            name: [
                validated(Utterance, {"text": text}, f"{file}, '{name}'")
                for text in map(without_sound_tags, texts)
                if text
            ]
            for name, texts in validated(_Texts, read_json(file), str(file)).root.items()
        }
    lines = {}
    for number, values in read_json_lines(file):
        if (video := validated(_Video, values, f"{file}, line {number}")).vid_name in lines:
            raise UserError(f"{file}, line {number}: '{video.vid_name}' is on an earlier line too. Keep one.")
        cues = [Cue(f"line {number}", max(part.start, 0), part.end, part.text.split("\n")) for part in video.sub]
        lines[video.vid_name] = timed_lines(file, cues)
    return lines


def _by_step(clips: dict[int, list[Utterance]]) -> Spoken:
    """The times are left out, since what is said between the clips is missing."""
    return Spoken([Utterance(text=line.text, step=step) for step in sorted(clips) for line in clips[step]])
