"""How long a recipe's video is, as far as its record and its files tell."""

from contextlib import suppress
from pathlib import Path

from lightning_gsir.datasets.matrices.matrix import Matrix
from lightning_gsir.errors import UserError
from lightning_gsir.schema import Corpus, Recipe


def video_seconds(recipe: Recipe) -> float | None:
    """Of the video's own file. Whatever needs the pictures of one that is missing or broken says so."""
    if recipe.video:
        from lightning_gsir.video.frames import video_duration

        with suppress(UserError):
            return video_duration(Path(recipe.video))
    return None


def known_seconds(recipe: Recipe) -> float | None:
    if seconds := recipe.duration or video_seconds(recipe):
        return seconds
    if (features := recipe.features) and features.fps:
        with suppress(UserError):
            return Matrix.at(features.path).header.shape[features.transposed] / features.fps
    return None


def last_time(recipe: Recipe) -> float:
    """The latest time that is annotated, or 0."""
    times = [time for change in recipe.changes for time in (change.before, change.after) if isinstance(time, float)]
    return max([0.0, *times, *(step.end or step.start or 0.0 for step in recipe.steps)])


def cover_videos(corpus: Corpus) -> None:
    """A lone sentence without times is about its whole video."""
    for recipe in corpus.recipes:
        if recipe.is_lone_sentence and (recipe.video or recipe.features) and (seconds := known_seconds(recipe)):
            recipe.steps[0].start, recipe.steps[0].end = 0.0, seconds
