"""Giving recipes the matrices of a folder or of one file, at a rate that fits their videos."""

from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path
from statistics import median
from typing import Any, Literal, NamedTuple, Self

from lightning_gsir.console import note
from lightning_gsir.datasets.join.by_id import FilesById, Skip, files_within, join_each, without_suffix
from lightning_gsir.datasets.join.lengths import known_seconds, last_time
from lightning_gsir.datasets.matrices.matrix import MATRIX_SUFFIXES, Matrix, identity_of, is_present, matrix_names
from lightning_gsir.errors import UserError
from lightning_gsir.schema import Corpus, Features, Recipe, validated
from lightning_gsir.video.rows import rows_fit, rows_reach

Layout = Literal["time_width", "width_time"]
_ENOUGH_VIDEOS = 10  # to take it for a wrong rate that the steps of none reach far into its matrix
_FAR = 0.55


@dataclass(frozen=True)
class FeatureOptions:
    """What the user says of the features to join, and what the format does."""

    source: Path | None = None
    fps: float | None = None
    layout: Layout | None = None
    encoder: str | None = None
    usual_fps: float | None = None  # of the features that are published with the format

    def or_else(self, **defaults: Any) -> Self:
        return replace(self, **{name: value for name, value in defaults.items() if getattr(self, name) is None})


class _Found(NamedTuple):
    recipe: Recipe
    path: str
    rows: int
    width: int
    seconds: float | None  # of the video


def matrices_by_id(source: Path, recipes: list[Recipe]) -> FilesById:
    """A folder has a file for each video, at any depth. One file has a matrix for each."""
    if source.is_dir():
        files = ((file, name) for file, name in files_within(source) if name.lower().endswith(MATRIX_SUFFIXES))
        names = {str(file): without_suffix(name, MATRIX_SUFFIXES) for file, name in files}
    elif source.name.lower().endswith(MATRIX_SUFFIXES):
        own = without_suffix(source.name, MATRIX_SUFFIXES)
        names = {f"{source}/{name}" if name else str(source): name or own for name in matrix_names(str(source))}
    else:
        raise UserError(f"{source}: --data.features takes a folder, or one .h5, .hdf5, .npz, .pt or .pth file.")
    return FilesById(source, "matrix", names, recipes)


def join_features(corpus: Corpus, options: FeatureOptions, skip: Skip) -> None:
    assert options.source
    matrices, transposed = matrices_by_id(options.source, corpus.recipes), options.layout == "width_time"
    matrices.require_some(corpus.recipes)
    found: dict[str, _Found] = {}

    def find(recipe: Recipe) -> None:
        shape = Matrix.at(path := matrices.of(recipe)).header.shape
        found[recipe.id] = _Found(recipe, path, shape[transposed], shape[not transposed], known_seconds(recipe))

    join_each(corpus, find, skip)
    _require_one_width(everyone := list(found.values()), options)
    by_step = options.fps is None and 2 * sum(map(_has_a_row_a_step, everyone)) > len(everyone)
    rates = {} if by_step else _rates(everyone, options)

    def join(recipe: Recipe) -> None:
        own, fps = found[recipe.id], rates.get(recipe.id)
        values = {"path": own.path, "fps": fps, "per_step": fps is None, "transposed": transposed}
        features = validated(Features, values | {"encoder": options.encoder or _encoder_if_same(own)}, own.path)
        if fps:
            _require_fit(own, fps)
        recipe.features, recipe.duration = features, own.seconds if recipe.video else recipe.duration
        if recipe.video and not Path(recipe.video).is_file():  # it was only the video's id
            recipe.video = None

    join_each(corpus, join, skip)


def _has_a_row_a_step(own: _Found) -> bool:
    """Where the steps have times, so many rows are taken for chance, unless the corpus had a row a step before."""
    old = own.recipe.features
    return own.rows == len(own.recipe.steps) and (old.per_step if old else not last_time(own.recipe))


def _encoder_if_same(own: _Found) -> str | None:
    """Features that were only moved or packed into one file keep the name that the corpus gives them."""
    if (old := own.recipe.features) and is_present(old.path):
        return old.encoder if identity_of(old.path, whole=False) == identity_of(own.path, whole=False) else None
    return None


def _require_one_width(found: list[_Found], options: FeatureOptions) -> None:
    """Other mixtures of widths are refused wherever features are read."""
    if len({each.width for each in found}) > 1 and len({each.rows for each in found}) == 1:
        other = "time_width" if options.layout == "width_time" else "width_time"
        raise UserError(
            f"{options.source}: every matrix has {found[0].rows} rows while their widths differ, so time seems to run "
            f"along their other side. Pass --data.feature_layout {other}."
        )


def _rates(found: list[_Found], options: FeatureOptions) -> dict[str, float]:
    """By recipe: the user's rate; or else the format's or the corpus's own; or else what the videos' lengths show."""
    if options.fps is not None:
        return {each.recipe.id: options.fps for each in found}
    usual = [options.usual_fps or (old.fps if (old := each.recipe.features) else None) for each in found]
    rates = {each.recipe.id: fps for each, fps in zip(found, usual, strict=True) if fps}
    _require_likely([each for each in found if each.recipe.id in rates and not each.seconds], rates, options)
    others = [each for each in found if each.recipe.id not in rates]
    return rates | (dict.fromkeys((each.recipe.id for each in others), _shown_rate(others, options)) if others else {})


def _shown_rate(found: list[_Found], options: FeatureOptions) -> float:
    """The simplest that fits the videos' lengths."""
    lengths = [(each.rows, each.seconds) for each in found if each.seconds]
    if not lengths and all(each.recipe.is_lone_sentence and not last_time(each.recipe) for each in found):
        return 1.0  # a sentence takes all its rows, whatever their rate
    if not lengths:
        raise UserError(f"{options.source}: the rate of these features is not known. Give it: --data.feature_fps 2.")
    middle = median(rows / seconds for rows, seconds in lengths)
    simple = (float(Fraction(middle).limit_denominator(most)) for most in (1, 2, 4, 8, 16, 100))
    fps = next((f for f in simple if f and median(abs(rows - s * f) for rows, s in lengths) <= 1.5), middle)
    if len(lengths) > 1 and 2 * sum(rows_fit(rows, fps, seconds) for rows, seconds in lengths) <= len(lengths):
        raise UserError(
            f"{options.source}: the matrices do not fit their videos' lengths at any one rate. Extract them at a fixed "
            "number of rows a second, or if they are (width, time), pass --data.feature_layout width_time."
        )
    note(f"{options.source}: {fps:g} rows a second, by the videos' lengths. --data.feature_fps sets another rate.")
    return fps


def _require_likely(found: list[_Found], rates: dict[str, float], options: FeatureOptions) -> None:
    """Where the videos' lengths are not known, this is all that shows features of a higher rate than the usual."""
    shares = [last_time(each.recipe) * rates[each.recipe.id] / each.rows for each in found]
    if len(shares) >= _ENOUGH_VIDEOS and 0 < max(shares) < _FAR:
        raise UserError(
            f"{options.source}: at the usual {rates[found[0].recipe.id]:g} rows a second, every matrix is far longer "
            "than its video's steps. Give their rate with --data.feature_fps."
        )


def _require_fit(own: _Found, fps: float) -> None:
    rows, seconds, last = own.rows, own.seconds, last_time(own.recipe)
    if rows_fit(rows, fps, seconds) if seconds else rows_reach(rows, fps, last):
        return
    video = f"which lasts {seconds:g} s" if seconds else f"whose steps go on to {last:g} s"
    if seconds and rows_fit(own.width, fps, seconds):
        fix = "Its other side would fit: pass --data.feature_layout time_width or width_time."
    else:
        rate = f" (here it would be {rows / seconds:.4g})" if seconds else ""
        fix = f"Give the rate with --data.feature_fps{rate}, or extract the video again."
    raise UserError(
        f"{own.path}: {rows:,} rows at {fps:g} a second are {rows / fps:g} s, "
        f"and do not fit the length of the video '{own.recipe.id}', {video}. {fix}"
    )
