"""What every format of timed text is read into."""

from dataclasses import dataclass, field


@dataclass
class Cue:
    where: str  # its place in the file, such as 'line 7'
    start: float
    end: float | None  # None where it lasts until the next cue, or the end of the video
    lines: list[str]  # without styling
    markup: str = ""  # the text as the file has it


@dataclass
class Track:
    cues: list[Cue] = field(default_factory=list)
    language: str | None = None  # as the file states it
