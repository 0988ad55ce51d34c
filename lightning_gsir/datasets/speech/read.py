"""One video's speech."""

from pathlib import Path

from lightning_gsir.datasets.speech.join import join_speech
from lightning_gsir.errors import UserError
from lightning_gsir.schema import Corpus, Recipe, Utterance


def read_speech(file: str | Path, duration: float | None = None, video_id: str | None = None) -> list[Utterance]:
    """The lines of a transcript in order, none past the video's `duration`. Those of plain text have no times.

    `video_id` picks the video from a folder, a corpus or VALUE's file.
    """
    if not (path := Path(file).expanduser()).exists():
        raise UserError(f"{path}: no such file or folder. Check the path.")
    recipe = Recipe(id=video_id or path.resolve().stem, duration=duration)
    join_speech(Corpus(path, [recipe]), path)
    return recipe.speech
