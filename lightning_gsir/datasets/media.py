"""Plain videos and photos, with the steps of a video taken from a subtitle file beside it."""

import re
import unicodedata
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Any

from lightning_gsir import limits
from lightning_gsir.console import note
from lightning_gsir.datasets.companions import Companions, language_in_name
from lightning_gsir.datasets.reader import Reader
from lightning_gsir.datasets.subtitles import SUBTITLE_SUFFIXES, holds_cues, steps_and_language
from lightning_gsir.errors import UserError, some
from lightning_gsir.files import visible_files
from lightning_gsir.schema import Corpus, Recipe, Step
from lightning_gsir.text.language import stated_language, with_languages
from lightning_gsir.video.kinds import is_photo, is_video


def _with_suffix(files: list[Path], suffixes: tuple[str, ...]) -> list[Path]:
    return [file for file in files if file.suffix.lower() in suffixes]


def _natural_order(path: Path) -> list[Any]:
    """`2.jpg` before `10.jpg`."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", path.name.casefold()))]


def _duration(video: Path) -> float | None:
    from lightning_gsir.video.frames import video_duration

    with suppress(UserError):  # the first use of its pictures says what is wrong with the video
        return video_duration(video)
    return None


def _steps_and_language(video: Path | None, subtitles: list[Path]) -> dict[str, Any]:
    if not subtitles:
        return {}
    duration = _duration(video) if video else None
    versions = [steps_and_language(file, duration) for file in subtitles]
    if any(steps != versions[0][0] for steps, _ in versions):
        raise UserError(
            f"{video}: its subtitle files differ ({some(file.name for file in subtitles)}). "
            "Keep one, or give the path of the one to read."
        )
    stated = [language_in_name(file, video) for file in subtitles]
    stated += [stated_language(name) for _, name in versions if name]
    return {"steps": versions[0][0], "language": next(filter(None, stated), None)}


class MediaReader(Reader):
    """Each video is a recipe, and so is each loose photo. The photos of a subfolder are the steps of one recipe."""

    def recognises(self, path: Path) -> bool:
        files = visible_files(path, "**/*") if path.is_dir() else [path]
        return any(is_photo(file) or is_video(file) for file in files) or (path.is_file() and holds_cues(path))

    def read(self, path: Path) -> Corpus:
        if path.is_file() and holds_cues(path):
            return Corpus(path, with_languages([self._recipe_of_cues(path)]))
        root = path if path.is_dir() else path.parent
        files = visible_files(path, "**/*") if path.is_dir() else [path]
        nearby = files if path.is_dir() else [path, *(file for file in visible_files(root) if file != path)]
        videos, companions = list(filter(is_video, files)), Companions(list(filter(is_video, nearby)))
        subtitles = companions.subtitles(nearby) if videos else {}
        if stray := [file.name for file in _with_suffix(files, SUBTITLE_SUFFIXES) if not companions.videos_of(file)]:
            note(f"{path}: left out {some(stray)}, since no video beside them has the same name.")
        albums: dict[Path, list[Path]] = defaultdict(list)
        for photo in sorted(filter(is_photo, files), key=_natural_order):
            if photo == path or not companions.is_thumbnail(photo):
                albums[photo if photo.parent == root else photo.parent].append(photo)
        corpus = Corpus(path, [])
        for source, recipe_id in _ids([*videos, *albums], root).items():
            try:
                photos = albums.get(source)
                fields = self._album(photos) if photos else self._video(source, subtitles.get(source, []))
                corpus.recipes.append(Recipe.parse({"id": recipe_id, **fields}, str(source)))
            except UserError as problem:
                self.skip(corpus, recipe_id, problem)
        corpus.recipes = with_languages(corpus.recipes)
        return corpus

    def _recipe_of_cues(self, file: Path) -> Recipe:
        """With its video, if that lies beside it."""
        videos = Companions(list(filter(is_video, visible_files(file.parent)))).videos_of(file)
        fields = self._video(videos[0], [file]) if videos else _steps_and_language(None, [file])
        return Recipe.parse({"id": _text_of(Path((videos or [file])[0].stem)), **fields}, str(file))

    def _video(self, video: Path, subtitles: list[Path]) -> dict[str, Any]:
        if self.skip_missing:  # or else the first use of the file says what is wrong with it
            from lightning_gsir.video.frames import check_whole

            check_whole(video)
        return {"video": str(video), **_steps_and_language(video, subtitles)}

    def _album(self, photos: list[Path]) -> dict[str, Any]:
        if len(photos) > limits.STEPS:
            raise UserError(
                f"{photos[0].parent}: {len(photos):,} photos, past the limit of {limits.STEPS:,} steps a recipe. "
                "Give that folder itself, and each photo is a recipe of its own."
            )
        if self.skip_missing:
            from lightning_gsir.video.pictures import read_photo

            for photo in photos:
                read_photo(photo)
        return {"steps": [Step(image=str(photo)) for photo in photos]}


def video_recipe(video: str | Path) -> Recipe:
    """One video as a recipe with no steps yet. A broken file is refused here, before any model is loaded."""
    from lightning_gsir.video.frames import check_whole, video_duration

    if "://" in str(video):
        raise UserError(f"{video}: a URL is not read. Download the video and give its path.")
    path = Path(video).expanduser()
    check_whole(path)
    values = {"id": _text_of(Path(path.stem)), "video": str(path.resolve()), "duration": video_duration(path)}
    return Recipe.parse(values, str(path))


def _text_of(path: Path) -> str:
    return unicodedata.normalize("NFC", path.as_posix())


def _ids(sources: list[Path], root: Path) -> dict[Path, str]:
    """The path from the folder, with its suffix only where that tells two files apart."""
    short = {path: _text_of((path if path.is_dir() else path.with_suffix("")).relative_to(root)) for path in sources}
    uses = Counter(short.values())
    return {path: name if uses[name] == 1 else _text_of(path.relative_to(root)) for path, name in short.items()}
