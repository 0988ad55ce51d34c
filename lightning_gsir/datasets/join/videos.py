"""Giving recipes the videos of a folder."""

from pathlib import Path

from lightning_gsir.datasets.join.by_id import FilesById, Skip, files_within, join_each, without_suffix
from lightning_gsir.errors import UserError
from lightning_gsir.schema import Corpus, Recipe
from lightning_gsir.video.kinds import ANIMATION_SUFFIXES, VIDEO_SUFFIXES, is_video


def join_videos(corpus: Corpus, folder: Path, skip: Skip) -> None:
    if not folder.is_dir():
        raise UserError(f"{folder}: --data.videos takes the folder that holds the videos.")
    suffixes = VIDEO_SUFFIXES + ANIMATION_SUFFIXES
    names = {str(file): without_suffix(name, suffixes) for file, name in files_within(folder) if is_video(file)}
    videos = FilesById(folder, "video", names, corpus.recipes)
    videos.require_some(corpus.recipes)

    def join(recipe: Recipe) -> None:
        recipe.video = videos.of(recipe)

    join_each(corpus, join, skip)
