"""`FeatureStore`: the one place that turns a picture, a clip or a whole video into features."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from lightning_gsir.console import progress
from lightning_gsir.datasets.matrices.matrix import is_present
from lightning_gsir.errors import UserError
from lightning_gsir.features.cache import PHOTO_TIME, FeatureCache
from lightning_gsir.features.encoder import Encoder
from lightning_gsir.features.jobs import Job, in_portions, split_into_jobs, still_to_do
from lightning_gsir.features.names import canonical_name, load_encoder
from lightning_gsir.features.stored import StoredMatrix, check_finite
from lightning_gsir.files import cache_folder, mark_done
from lightning_gsir.identity import sampled_identity
from lightning_gsir.schema import Features, Picture, Recipe
from lightning_gsir.video.frames import video_duration
from lightning_gsir.video.rows import clip_rows, densecap_clip_rows, row_at, row_count, row_times, rows_fit

_SLACK_SECONDS = 1.0  # annotations are often rounded up to whole seconds
_MOST_FPS = 120
_SAME_RATE = 1.15  # the rates of YouCook2's features differ by an eighth between its videos


@dataclass
class _Rows:
    """Rows of a recipe's stored features."""

    features: Features
    rows: range


@dataclass
class _Frames:
    """Moments of a video, or a photo, that go through the encoder."""

    file: str
    times: Sequence[float] = (PHOTO_TIME,)
    is_photo: bool = False


def _jobs(sources: Iterable[_Frames]) -> list[Job]:
    times: dict[tuple[str, bool], set[float]] = defaultdict(set)
    for source in sources:
        times[source.file, source.is_photo].update(source.times)
    return [job for file, photo in sorted(times) for job in split_into_jobs(file, times[file, photo], photo)]


def _has_raw_pictures(recipe: Recipe) -> bool:
    photos = [picture for change in recipe.changes for picture in (change.before, change.after)]
    return bool(recipe.video) or any(isinstance(photo, str) for photo in photos + [s.image for s in recipe.steps])


def _moments(recipe: Recipe) -> list[float]:
    return [time for change in recipe.changes for time in (change.before, change.after) if isinstance(time, float)]


def check_time(where: str, seconds: float, duration: float, file: str, fps: float = 1.0) -> None:
    if seconds >= duration + max(_SLACK_SECONDS, 1 / fps):
        raise UserError(
            f"{where}: the time {seconds:g} s is outside the video; {file} ends at {duration:g} s. "
            "Mend the time, which is in seconds."
        )


def _check_stored_time(recipe: Recipe, seconds: float, path: str, fps: float, rows: int) -> None:
    """Features may end a little before their video, whose last moments then take the last row."""
    duration = recipe.duration if recipe.duration and rows_fit(rows, fps, recipe.duration) else 0
    check_time(f"Recipe '{recipe.id}'", seconds, max(rows / fps, duration), path, fps)


class FeatureStore:
    """A recipe's stored features where it has them, and otherwise those of `encoder`, through the cache.

    `fps` is the rate at which clips and timelines are sampled from a raw video. Everything comes back as float32.
    """

    def __init__(
        self, recipes: Iterable[Recipe], encoder: str | None, fps: float = 2.0, cache: Path | None = None
    ) -> None:
        if not 0 < fps <= _MOST_FPS:
            raise UserError(f"Cannot sample {fps:g} frames a second. Give an fps above 0 and up to {_MOST_FPS}.")
        self._recipes = list(recipes)
        self._stored = [recipe for recipe in self._recipes if recipe.features]
        self._asked_for, self._sampling_fps = encoder, fps
        self._root = cache or cache_folder()
        self._matrices: dict[str, StoredMatrix] = {}
        self._durations: dict[str, float] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_network"}

    @cached_property
    def encoder(self) -> str | None:
        """What really made the features; None where they are stored without a name."""
        given = {recipe.features.encoder: recipe for recipe in self._stored if recipe.features}
        users = {name and canonical_name(name): recipe for name, recipe in given.items()}
        asked_for = self._asked_for and canonical_name(self._asked_for)
        raw = [recipe for recipe in self._recipes if _has_raw_pictures(recipe)]
        if asked_for and (bare := [recipe for recipe in raw if not recipe.features]):
            users.setdefault(asked_for, bare[0])
        if len(users) > 1:
            both = [f"recipe '{r.id}' from {name or 'an unnamed encoder'}" for name, r in list(users.items())[:2]]
            raise UserError(f"Features of two encoders would mix: {' and '.join(both)}. Extract all with one encoder.")
        return next(iter(users), None)

    @cached_property
    def width(self) -> int:
        widths = {self._matrix(r.features).width: r.features.path for r in self._stored if r.features}
        if not widths or any(_has_raw_pictures(r) for r in self._recipes if not r.features):
            widths.setdefault(self._cache.width(lambda: self._network.width), f"the encoder {self.encoder}")
        if len(widths) > 1:
            both = " and ".join(f"{width} in {source}" for width, source in list(widths.items())[:2])
            raise UserError(f"The features have two widths: {both}. Extract all with one encoder.")
        return next(iter(widths))

    @property
    def fps(self) -> float:
        """Rows a second of the timelines: the median, where recipes differ."""
        rates = sorted(r.features.fps for r in self._stored if r.features and r.features.fps)
        return rates[len(rates) // 2] if rates else self._sampling_fps

    def prepare(
        self,
        pictures: Iterable[tuple[Recipe, Picture]] = (),
        clips: Iterable[Recipe] = (),
        timelines: Iterable[Recipe] = (),
        rank: int = 0,
        world_size: int = 1,
        device: Any = "cpu",
    ) -> None:
        """Check all that will be asked for, and extract this rank's share of what is missing."""
        reading = partial(progress, description="Reading files", delay=2)  # a new video is hashed whole
        sources = [self._locate_picture(recipe, picture) for recipe, picture in reading(pictures)]
        sources += [self._locate_clip(recipe, step) for recipe in reading(clips) for step in range(len(recipe.steps))]
        sources += [self._locate_timeline(recipe) for recipe in reading(timelines)]
        if sources:
            _ = self.encoder, self.width  # each refuses a mixture
        stored = {source.features.path: source.features for source in sources if isinstance(source, _Rows)}
        check_finite(map(self._matrix, stored.values()), self._root / "finite")
        # Shared out before looking at the cache, so that a rank that starts late still takes the same jobs.
        jobs = _jobs(source for source in sources if isinstance(source, _Frames))[rank::world_size]
        if jobs and not (receipt := self._cache.receipt((job.file, job.times) for job in jobs)).is_file():
            self._extract(in_portions(jobs, receipt), device)
            mark_done(receipt)

    def check(self) -> None:
        """Refuse the faults that any task would meet. What a recipe has no file for is passed over."""
        any_stored = any(is_present(recipe.features.path) for recipe in self._stored if recipe.features)
        stored = self._stored if any_stored else []
        check_finite((self._matrix(r.features) for r in stored if r.features), self._root / "finite")
        if stored:
            only_stored = FeatureStore(stored, None)
            _ = only_stored.encoder, only_stored.width  # each refuses a mixture
        for recipe in stored:
            timed = bool(recipe.features and recipe.features.fps)
            for index, step in enumerate(recipe.steps):
                if not timed or None not in (step.start, step.end):
                    self._locate_clip(recipe, index)
            for moment in _moments(recipe) if timed else ():
                self._locate_picture(recipe, moment)
        for recipe in self._recipes:
            times = [*_moments(recipe), *(step.end for step in recipe.steps if step.end)]
            if times and not recipe.features and recipe.video and Path(recipe.video).is_file():
                check_time(f"Recipe '{recipe.id}'", max(times), video_duration(Path(recipe.video)), recipe.video)

    def picture(self, recipe: Recipe, picture: Picture) -> np.ndarray:
        """(width,)"""
        return self._read(self._locate_picture(recipe, picture))[0]

    def picture_key(self, recipe: Recipe, picture: Picture) -> Hashable:
        """Equal for pictures that are the same photo, stored row or moment."""
        if isinstance(picture, str):
            return sampled_identity(picture) if Path(picture).is_file() else picture
        source = self._locate_picture(recipe, picture)
        return (source.features.path, source.rows.start) if isinstance(source, _Rows) else (source.file, picture)

    def clip(self, recipe: Recipe, step: int, fps: float | None = None) -> np.ndarray:
        """(rows, width), with at least one row. Features that are stored at another rate than `fps` are resampled."""
        source, start, end = self._locate_clip(recipe, step), recipe.steps[step].start, recipe.steps[step].end
        if not (fps and isinstance(source, _Rows) and (own := source.features.fps) and start is not None and end):
            return self._read(source)
        if 1 / _SAME_RATE < own / fps < _SAME_RATE:
            return self._read(source)
        matrix = self._matrix(source.features)
        times = row_times(clip_rows(start, end, fps, row_count(matrix.rows / own, fps)), fps)
        rows = np.array([row_at(time, own, matrix.rows) for time in times])
        return matrix[range(rows[0], rows[-1] + 1)][rows - rows[0]]

    def timeline(self, recipe: Recipe) -> tuple[np.ndarray, float]:
        """The whole video as (rows, width), and its rows a second."""
        fps = recipe.features.fps if recipe.features else None
        return self._read(self._locate_timeline(recipe)), fps or self._sampling_fps

    def duration(self, recipe: Recipe) -> float:
        """The seconds of the recipe's timeline."""
        if recipe.features and recipe.features.fps:
            return self._matrix(recipe.features).rows / recipe.features.fps
        return self._video(recipe)[1]

    def _locate_picture(self, recipe: Recipe, picture: Picture) -> _Rows | _Frames:
        features = recipe.features
        if isinstance(picture, str):
            photos = [step.image for step in recipe.steps]
            if features and features.per_step and not recipe.video and picture in photos:
                return self._locate_clip(recipe, photos.index(picture))
            if not Path(picture).is_file():
                raise UserError(f"{picture}: no such photo, in recipe '{recipe.id}'. Check the path.")
            return _Frames(picture, is_photo=True)
        if features and features.fps:
            rows = self._matrix(features).rows
            _check_stored_time(recipe, picture, features.path, features.fps, rows)
            row = row_at(picture, features.fps, rows)
            return _Rows(features, range(row, row + 1))
        video, duration = self._video(recipe)
        check_time(f"Recipe '{recipe.id}'", picture, duration, video)
        return _Frames(video, [picture])

    def _locate_clip(self, recipe: Recipe, index: int) -> _Rows | _Frames:
        features, step = recipe.features, recipe.steps[index]
        if features and features.per_step:
            if (rows := self._matrix(features).rows) != len(recipe.steps):
                raise UserError(
                    f"{features.path}: {rows} rows for the {len(recipe.steps)} steps of recipe '{recipe.id}'. "
                    "`per_step` needs one row a step."
                )
            return _Rows(features, range(index, index + 1))
        if step.image and (step.start is None or step.end is None or not (features or recipe.video)):
            return self._locate_picture(recipe, step.image)
        if recipe.is_lone_sentence and (features or recipe.video):
            return self._locate_timeline(recipe)
        if step.start is None or step.end is None:
            raise UserError(f"Recipe '{recipe.id}': steps[{index}] has no picture. Give `start` and `end`, or `image`.")
        if features and features.fps:
            rows = self._matrix(features).rows
            rule = densecap_clip_rows if features.clip_rule else clip_rows
            last_checked = step.start if features.clip_rule else step.end  # that rule says where a late end goes
            _check_stored_time(recipe, last_checked, features.path, features.fps, rows)
            return _Rows(features, rule(step.start, step.end, features.fps, rows))
        video, duration = self._video(recipe)
        check_time(f"Recipe '{recipe.id}'", step.end, duration, video)
        fps = self._sampling_fps
        return _Frames(video, row_times(clip_rows(step.start, step.end, fps, row_count(duration, fps)), fps))

    def _locate_timeline(self, recipe: Recipe) -> _Rows | _Frames:
        for end in (step.end for step in recipe.steps if step.end is not None):
            self._locate_picture(recipe, end)
        if recipe.features and recipe.features.fps:
            return _Rows(recipe.features, range(self._matrix(recipe.features).rows))
        video, duration = self._video(recipe)
        return _Frames(video, row_times(range(row_count(duration, self._sampling_fps)), self._sampling_fps))

    def _video(self, recipe: Recipe) -> tuple[str, float]:
        if recipe.video is None:
            raise UserError(
                f"Recipe '{recipe.id}' has neither a video nor features by time. "
                "Give its `video`, or `features` with `fps`, or join them with --data.videos or --data.features."
            )
        if recipe.video not in self._durations:
            self._durations[recipe.video] = self._cache.duration(recipe.video)
        return recipe.video, self._durations[recipe.video]

    def _matrix(self, features: Features) -> StoredMatrix:
        if features.path not in self._matrices:
            self._matrices[features.path] = StoredMatrix(features)
        return self._matrices[features.path]

    @property
    def _runnable_encoder(self) -> str:
        if self.encoder is None and not (self._stored or any(map(_has_raw_pictures, self._recipes))):
            raise UserError("The data has no features, videos or photos. Name --data.features or --data.videos.")
        if self.encoder is None:
            raise UserError("Some pictures have no stored features. Name an encoder: --data.encoder resnet50.a1_in1k.")
        if ":" in self.encoder and self.encoder != (self._asked_for and canonical_name(self._asked_for)):
            raise UserError(
                f"The data names the encoder '{self.encoder}', which is fetched or opened only on your word. "
                "If you trust it, pass it as --data.encoder."
            )
        return self.encoder

    @cached_property
    def _cache(self) -> FeatureCache:
        return FeatureCache(self._runnable_encoder, self._root)

    @cached_property
    def _network(self) -> Encoder:
        from torch.random import fork_rng

        with fork_rng([]):  # or a seed would give a model other first weights when the cache is empty
            return load_encoder(self._runnable_encoder)

    def _extract(self, jobs: list[Job], device: Any = "cpu") -> None:
        if jobs := list(still_to_do(jobs, self._cache)):
            from lightning_gsir.features.extraction import extract  # torch is not needed to check stored features

            extract(jobs, self._network, self._cache, device)

    def _read(self, source: _Rows | _Frames) -> np.ndarray:
        if isinstance(source, _Rows):
            return self._matrix(source.features)[source.rows]
        while (vectors := self._cache.get(source.file, source.times)) is None:
            self._extract(_jobs([source]))  # it was not prepared, or not into this cache
        return vectors
