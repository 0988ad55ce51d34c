"""What every source of speech is read into."""

from dataclasses import dataclass

from lightning_gsir.schema import Step, Utterance


@dataclass
class Spoken:
    """What one source has for one video."""

    lines: list[Utterance]
    language: str | None = None  # as the source states it
    steps: list[Step] | None = None  # those that the lines' `step` counts, where the source describes them
