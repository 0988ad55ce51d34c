"""Steps from an SRT or WebVTT file: one for each cue."""

import html
import re
from collections.abc import Iterator
from pathlib import Path

import pysubs2

from lightning_gsir import limits
from lightning_gsir.errors import UserError
from lightning_gsir.files import read_text
from lightning_gsir.schema import Step, validated

SUBTITLE_SUFFIXES = (".srt", ".vtt")

_TIME = r"(?:(\d{1,2}):)?([0-5]?\d):([0-5]?\d)(?:[.,](\d{1,3}))?"
_TIMING = re.compile(rf"{_TIME}\s*-->\s*{_TIME}(?:\s.*)?", re.ASCII)
_MEANT_AS_TIMING = re.compile(r"(?=.*\d:\d).*-->|[\d.,]+\s*-->|\d[\d:]{4,9}[.,]\d+\s*[-–—→>]+\s*\d[\d:.,]*$")
_NO_CUE = re.compile(r"(WEBVTT|NOTE|STYLE|REGION)(\s|$)")
_WORD_TIME = re.compile(r"<[\d:]+\.\d+>")
_NOT_MARKUP = re.compile(r"<(?!/?(?:[bius]|font|c|v|lang|ruby|rt)[\s.>])|\{(?!\\)|(?<!\{)\\|:", re.IGNORECASE)


def read_subtitles(path: Path) -> list[Step]:
    """The cues in order of time, each on one line and without styling. A cue with no text gives only its times."""
    if path.suffix.lower() not in SUBTITLE_SUFFIXES:
        raise UserError(f"{path}: not a subtitle file. Give an .srt or .vtt file.")
    steps: list[Step] = []
    for number, timing, text in _cues(path):
        if len(steps) == limits.STEPS:
            raise UserError(f"{path}: more cues than the limit of {limits.STEPS:,} steps. Give one cue a step.")
        steps.append(_step(timing, " ".join(text), f"{path}, line {number}"))
    if not steps:
        raise UserError(f"{path}: no cues. Each needs a line such as 00:00:01,000 --> 00:00:04,000.")
    return sorted(steps, key=lambda step: step.start or 0)


def _cues(path: Path) -> Iterator[tuple[int, str, list[str]]]:
    """Each cue's line number, timing line and lines of text.

    pysubs2 alone would add WebVTT's comments and cue names, and any cue with a mistyped time, to the cue before.
    """
    lines = [line.strip() for line in read_text(path).split("\n")]
    webvtt = path.suffix.lower() == ".vtt"
    starts = [i for i, line in enumerate(lines) if _MEANT_AS_TIMING.match(line)]
    for start, following in zip(starts, [*starts[1:], None], strict=False):
        body = "\n".join(lines[start:following])
        if following is not None:
            body = _without_next_name(body, webvtt)
        blocks = re.split(r"\n{2,}", body)
        timing, *text = "\n".join(block for block in blocks if not (webvtt and _NO_CUE.match(block))).split("\n")
        yield start + 1, timing, text


def _without_next_name(body: str, webvtt: bool) -> str:
    """A cue's number, or in WebVTT its name, stands before its timing line, at the end of the cue before."""
    rest, _, last = body.rstrip("\n").rpartition("\n")
    after_blank, before_blank = rest.endswith("\n"), body.endswith("\n")
    numbered = last.isdigit() and (after_blank or not before_blank)
    named = webvtt and after_blank and not before_blank
    return rest if numbered or named else body


def _step(timing: str, text: str, where: str) -> Step:
    if not (match := _TIMING.fullmatch(timing)):
        raise UserError(f"{where}: cannot read the times {timing[:80]!r}. Write 00:00:01,000 --> 00:00:04,000.")
    if len(text) > limits.TEXT_CHARACTERS:
        raise UserError(f"{where}: a cue past the limit of {limits.TEXT_CHARACTERS:,} characters. Shorten it.")
    times = " --> ".join("{}:{}:{},{}".format(*match.groups("0")[i : i + 4]) for i in (0, 4))
    # What pysubs2 would take for markup or a time, though it is neither, is hidden from it as an entity.
    escaped = _NOT_MARKUP.sub(lambda found: f"&#{ord(found[0])};", _WORD_TIME.sub("", text))
    (cue,) = pysubs2.SSAFile.from_string(f"{times}\n{escaped}", "srt")
    plain = " ".join(html.unescape(cue.plaintext).split())
    return validated(Step, {"text": plain or None, "start": cue.start / 1000, "end": cue.end / 1000}, where)
