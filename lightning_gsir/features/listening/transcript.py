"""What was heard in a video, as the cache keeps it."""

from pydantic import BaseModel

from lightning_gsir.schema import Utterance


class Transcript(BaseModel, defer_build=True):
    lines: list[Utterance] = []
    language: str | None = None
    track: int | None = None  # the one that was heard, from 0, where there are several
    unclear: list[float] = []  # the seconds at which a voice starts that the recogniser could make nothing of
