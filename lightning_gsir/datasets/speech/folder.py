"""A folder of transcripts, each named after its video."""

from collections import defaultdict
from collections.abc import Container
from pathlib import Path

from lightning_gsir.datasets.speech.one_video import SUFFIXES
from lightning_gsir.datasets.subtitles import holds_cues
from lightning_gsir.errors import UserError, some
from lightning_gsir.schema import Recipe
from lightning_gsir.text.language import languages_of, stated_language

_KINDS_OF_CAPTIONS = ("forced", "sdh", "cc", "auto", "default")


def files_by_video(files: list[Path], folder: Path, ids: Container[str]) -> dict[str, dict[Path, str | None]]:
    """Under a name such as `training/ID`, a video's transcripts, each with the language in its name."""
    videos = defaultdict[str, dict[Path, str | None]](dict)
    for file in files:
        if file.suffix.lower() in SUFFIXES:
            name, language = _video_and_language(file.stem, ids)
            videos[(file.parent.relative_to(folder) / name).as_posix()][file] = language
    return videos


def _video_and_language(name: str, ids: Container[str]) -> tuple[str, str | None]:
    """As in `salad.en.forced`. An id may hold dots too."""
    language = None
    while name not in ids and "." in name:
        rest, _, last = name.rpartition(".")
        stated = stated_language(last)
        if not stated and last.lower() not in _KINDS_OF_CAPTIONS:
            break
        name, language = rest, stated or language
    return name, language and language.split("-")[0]


def best_file(files: dict[Path, str | None], recipe: Recipe) -> Path:
    """In the spoken language, as YouTube marks it, or else in the recipe's; and in the format that tells most."""
    choices = list(files)
    if len(set(files.values()) - {None}) > 1:
        written = languages_of([recipe])
        choices = [file for file in files if file.stem.endswith("-orig")] or [f for f in files if files[f] in written]
    if not choices:
        names = some(file.name for file in files)
        raise UserError(f"{next(iter(files)).parent}: '{recipe.id}' has several languages ({names}). Keep one.")
    return min(choices, key=_rank) if len(choices) > 1 else choices[0]


def _rank(file: Path) -> tuple[bool, int]:
    suffix = file.suffix.lower()
    is_something_else = suffix != ".txt" and not holds_cues(file)  # as a `.json` or `.csv` may be
    return is_something_else, SUFFIXES.index(suffix)
