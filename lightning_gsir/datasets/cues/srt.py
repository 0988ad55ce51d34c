"""SRT, WebVTT and YouTube's SBV: a line of times above each cue's text."""

import html
import re
from collections.abc import Iterator
from pathlib import Path

from lightning_gsir import limits
from lightning_gsir.datasets.cues.cue import Cue, Track
from lightning_gsir.errors import UserError
from lightning_gsir.files import read_text

_TIME = r"(?:(\d{1,2}):)?([0-5]?\d):([0-5]?\d)(?:[.,](\d{1,3}))?"
_TIMING = re.compile(rf"{_TIME}\s*-->\s*{_TIME}(?:\s.*)?", re.ASCII)
_MEANT_AS_TIMING = re.compile(r"(?=.*\d:\d).*-->|[\d.,]+\s*-->|\d[\d:]{4,9}[.,]\d+\s*[-–—→>]+\s*\d[\d:.,]*$")
_SBV_TIMING = re.compile(r"^(\d+:\d\d:\d\d\.\d+),(?=\d+:)", re.MULTILINE)
_LANGUAGE = re.compile(r"WEBVTT.*\n(?:.+\n){0,5}?Language: *(\S+)")
_NO_CUE = re.compile(r"(WEBVTT|NOTE|STYLE|REGION)(\s|$)")
_MAY_BE_STYLED = re.compile(r"[<{]")
_WORD_TIME = re.compile(r"<[\d:]+\.\d+>")
_READING = re.compile(r"<r[tp]\b[^<>]*>(?:(?!</?r(?:[tp]|uby)\b).)*(?:</r[tp]>)?", re.IGNORECASE)  # ruby over a word
_NOT_MARKUP = re.compile(r"<(?!/?(?:[bius]|font|c|v|lang|ruby|rb)[\s.>])|\{(?!\\)|(?<!\{)\\|:", re.IGNORECASE)


def read_srt(path: Path) -> Track:
    text = read_text(path)
    if path.suffix.lower() == ".sbv":
        text = _SBV_TIMING.sub(r"\1 --> ", text)
    lines = [line.strip() for line in text.split("\n")]
    language = _LANGUAGE.match("\n".join(filter(None, lines[:20])))
    cues = [_cue(path, *block) for block in _blocks(lines, webvtt=path.suffix.lower() == ".vtt")]
    return Track(cues, language[1] if language else None)


def _blocks(lines: list[str], webvtt: bool) -> Iterator[tuple[int, str, list[str]]]:
    """Each cue's line number, timing line and lines of text.

    pysubs2 alone would add WebVTT's comments and cue names, and any cue with a mistyped time, to the cue before.
    """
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


def _cue(path: Path, number: int, timing: str, text: list[str]) -> Cue:
    where, markup = f"{path}, line {number}", "\n".join(filter(None, text))
    if not (match := _TIMING.fullmatch(timing)):
        raise UserError(f"{where}: cannot read the times {timing[:80]!r}. Write 00:00:01,000 --> 00:00:04,000.")
    if len(markup) > limits.TEXT_CHARACTERS:
        raise UserError(f"{where}: a cue past the limit of {limits.TEXT_CHARACTERS:,} characters. Shorten it.")
    times = match.groups("0")
    lines = html.unescape(_without_styling(markup) if _MAY_BE_STYLED.search(markup) else markup).split("\n")
    return Cue(f"line {number}", _seconds(*times[:4]), _seconds(*times[4:]), lines, markup)


def _seconds(hours: str, minutes: str, seconds: str, fraction: str) -> float:
    return (1000 * (3600 * int(hours) + 60 * int(minutes) + int(seconds)) + int(fraction.ljust(3, "0"))) / 1000


def _without_styling(markup: str) -> str:
    import pysubs2  # slow to import and to call, and most cues need none of it

    shown = re.sub(r"(?i)<br ?/?>", "\n", _READING.sub("", _WORD_TIME.sub("", markup)))
    # What pysubs2 would take for markup or a time, though it is neither, is hidden from it as an entity.
    escaped = _NOT_MARKUP.sub(lambda found: f"&#{ord(found[0])};", shown)
    # The space at the end keeps a last line that is a number.
    (event,) = pysubs2.SSAFile.from_string(f"0:0:0,0 --> 0:0:0,0\n{escaped}&#32;", "srt")
    return event.plaintext
