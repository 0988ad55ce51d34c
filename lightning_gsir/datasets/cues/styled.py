"""SubStation Alpha and TTML, which pysubs2 reads as they are."""

from pathlib import Path

from lightning_gsir.datasets.cues.cue import Cue, Track
from lightning_gsir.errors import UserError
from lightning_gsir.files import read_text


def read_styled(path: Path) -> Track:
    import pysubs2  # slow to import

    text, kind = read_text(path), path.suffix.lower().removeprefix(".")
    try:
        events = pysubs2.SSAFile.from_string(text.lstrip(), kind).get_text_events()
    except Exception as error:  # pysubs2 passes on whatever its parsers raise
        raise UserError(f"{path}: not readable as {kind.upper()} ({error}). Save it as SRT.") from None
    return Track(
        [
            Cue(f"cue {number}", event.start / 1000, event.end / 1000, event.plaintext.split("\n"), event.text)
            for number, event in enumerate(events, 1)
        ]
    )
