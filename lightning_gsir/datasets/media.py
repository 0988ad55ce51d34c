"""Plain videos and photos, with the steps of a video taken from a subtitle file beside it."""

import re
import unicodedata
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

from lightning_gsir import limits
from lightning_gsir.console import note
from lightning_gsir.datasets.reader import Reader
from lightning_gsir.datasets.subtitles import SUBTITLE_SUFFIXES, read_subtitles
from lightning_gsir.errors import UserError, some
from lightning_gsir.files import visible_files
from lightning_gsir.schema import Corpus, Recipe, Step

VIDEO_SUFFIXES = tuple(".3gp .avi .flv .m2ts .m4v .mkv .mov .mp4 .mpeg .mpg .mts .mxf .ogv .ts .webm .wmv".split())
PHOTO_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".avif", ".bmp", ".gif", ".tif", ".tiff", ".heic", ".heif")


def _with_suffix(files: list[Path], suffixes: tuple[str, ...]) -> list[Path]:
    return [file for file in files if file.suffix.lower() in suffixes]


def _natural_order(path: Path) -> list[Any]:
    """`2.jpg` before `10.jpg`."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", path.name.casefold()))]


def _key(path: Path) -> str:
    """Without its suffix, letter case, or the split accents of macOS."""
    return unicodedata.normalize("NFC", str(path.with_suffix("")).casefold())


def _subtitles_by_video(videos: list[Path], files: list[Path]) -> dict[str, list[Path]]:
    """`salad.srt`, `salad.en.vtt` and `salad.mp4.srt` all belong to `salad.mp4`."""
    keys, found = set(map(_key, videos)), defaultdict(list)
    for file in _with_suffix(files, SUBTITLE_SUFFIXES):
        found[_key(file) if _key(file) in keys else _key(file.with_suffix(""))].append(file)
    return found


def _steps_of(video: Path, subtitles: list[Path]) -> list[Step]:
    versions = [read_subtitles(file) for file in subtitles] or [[]]
    if any(version != versions[0] for version in versions):
        raise UserError(f"{video}: its subtitle files differ ({some(file.name for file in subtitles)}). Keep one.")
    return versions[0]


class MediaReader(Reader):
    """Each video is a recipe, and so is each loose photo. The photos of a subfolder are the steps of one recipe."""

    def recognises(self, path: Path) -> bool:
        files = visible_files(path, "**/*") if path.is_dir() else [path]
        return bool(_with_suffix(files, VIDEO_SUFFIXES + PHOTO_SUFFIXES))

    def read(self, path: Path) -> Corpus:
        root = path if path.is_dir() else path.parent
        files = visible_files(path, "**/*") if path.is_dir() else [path]
        videos = _with_suffix(files, VIDEO_SUFFIXES)
        subtitles = _subtitles_by_video(videos, files if path.is_dir() else visible_files(root))
        if path.is_dir() and (stray := subtitles.keys() - set(map(_key, videos))):
            names = some(sorted(file.name for key in stray for file in subtitles[key]))
            note(f"{path}: left out {names}, since no video beside them has the same name.")
        albums: dict[Path, list[Path]] = defaultdict(list)
        for photo in sorted(_with_suffix(files, PHOTO_SUFFIXES), key=_natural_order):
            albums[photo if photo.parent == root else photo.parent].append(photo)
        corpus = Corpus(path, [])
        for source, recipe_id in _ids([*videos, *albums], root).items():
            try:
                photos = albums.get(source)
                fields = self._album(photos) if photos else self._video(source, subtitles[_key(source)])
                corpus.recipes.append(Recipe.parse({"id": recipe_id, **fields}, str(source)))
            except UserError as problem:
                self.skip(corpus, recipe_id, problem)
        return corpus

    def _video(self, video: Path, subtitles: list[Path]) -> dict[str, Any]:
        if self.skip_missing:  # or else the first use of the file says what is wrong with it
            from lightning_gsir.video.frames import check_whole

            check_whole(video)
        return {"video": str(video), "steps": _steps_of(video, subtitles)}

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
