"""Giving recipes the videos of a folder."""

from pathlib import Path

from lightning_gsir.datasets.join.by_id import FilesById, Skip, join_each, without_suffix
from lightning_gsir.errors import UserError
from lightning_gsir.files import visible_files
from lightning_gsir.schema import Corpus, Recipe
from lightning_gsir.video.kinds import ANIMATION_SUFFIXES, VIDEO_SUFFIXES, is_video


def videos_by_id(folder: Path, recipes: list[Recipe]) -> FilesById:
    if not folder.is_dir():
        raise UserError(f"{folder}: --data.videos takes the folder that holds the videos.")
    names = {
        str(file): without_suffix(file.relative_to(folder).as_posix(), VIDEO_SUFFIXES + ANIMATION_SUFFIXES)
        for file in visible_files(folder, "**/*")
        if is_video(file)
    }
    return FilesById(folder, "video", names, recipes)


def join_videos(corpus: Corpus, folder: Path, skip: Skip) -> None:
    videos = videos_by_id(folder, corpus.recipes)
    videos.require_some(corpus.recipes)

    def join(recipe: Recipe) -> None:
        recipe.video = videos.of(recipe)

    join_each(corpus, join, skip)
