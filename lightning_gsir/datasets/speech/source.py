"""Finding each recipe's speech in a file, a folder or a corpus."""

from pathlib import Path

from lightning_gsir.datasets.corpus import CorpusReader
from lightning_gsir.datasets.join.by_id import FilesById, files_within
from lightning_gsir.datasets.speech.folder import best_file, files_by_video
from lightning_gsir.datasets.speech.one_video import SUFFIXES, read_transcript
from lightning_gsir.datasets.speech.spoken import Spoken
from lightning_gsir.datasets.speech.value import is_value, read_value
from lightning_gsir.errors import UserError
from lightning_gsir.schema import Recipe

_KIND = "transcript"


def spoken_by_id(source: Path, recipes: list[Recipe]) -> dict[str, Spoken]:
    """For the recipes that `source` has, which must be some. A lone video's speech fits a lone recipe of any name."""
    ids = {recipe.id for recipe in recipes} | {Path(recipe.video).stem for recipe in recipes if recipe.video}
    if source.is_file() and is_value(source):
        return _of_many(source, read_value(source, ids), recipes)
    if CorpusReader().recognises(source):
        return _of_many(source, _of_corpus(source), recipes)
    if source.is_dir():
        return _of_files(source, [file for file, _ in files_within(source)], recipes, ids)
    if len(recipes) == 1 or source.suffix.lower() not in SUFFIXES:  # the reader says what is wrong with the latter
        return {recipes[0].id: read_transcript(source)}
    return _of_files(source, [source], recipes, ids)


def _of_corpus(source: Path) -> dict[str, Spoken]:
    recipes = CorpusReader().read(source).recipes
    return {r.id: Spoken(r.speech, r.language if "language" in r.model_fields_set else None, r.steps) for r in recipes}


def _of_many(source: Path, videos: dict[str, Spoken], recipes: list[Recipe]) -> dict[str, Spoken]:
    if len(videos) == len(recipes) == 1:
        return {recipes[0].id: next(iter(videos.values()))}
    found = {recipe.id: videos[recipe.id] for recipe in recipes if recipe.id in videos}
    others = [recipe for recipe in recipes if recipe.id not in found]
    by_id = FilesById(source, _KIND, {name: name for name in videos if name not in found}, others)
    if not found:
        by_id.require_some(others)
    for recipe in filter(by_id.has, others):
        try:
            found[recipe.id] = videos[by_id.of(recipe)]
        except OSError:  # several names fit, and `by_id` took them for files to compare
            raise UserError(f"{source}: several of its videos may be '{recipe.id}'. Give one that very id.") from None
    return found


def _of_files(source: Path, files: list[Path], recipes: list[Recipe], ids: set[str]) -> dict[str, Spoken]:
    videos = files_by_video(files, source if source.is_dir() else source.parent, ids)
    names = {str(next(iter(own))): name for name, own in videos.items()}
    by_id = FilesById(source, _KIND, names, recipes)
    by_id.require_some(recipes)
    return {r.id: read_transcript(best_file(videos[names[by_id.of(r)]], r)) for r in recipes if by_id.has(r)}
