"""Opening a data set in whichever format it comes."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any, get_args

from pydantic import create_model

from lightning_gsir.console import note
from lightning_gsir.datasets.join.features import FeatureOptions, Layout
from lightning_gsir.datasets.join.lengths import cover_videos
from lightning_gsir.datasets.join.videos import join_videos
from lightning_gsir.datasets.public.catalog import DATA_SETS, data_set_folder, is_data_set_name, name_hint
from lightning_gsir.datasets.reader import Reader
from lightning_gsir.datasets.speech.join import NO_SPEECH, join_speech
from lightning_gsir.errors import UserError, did_you_mean, some
from lightning_gsir.files import resolved
from lightning_gsir.registry import READERS
from lightning_gsir.schema import Corpus, Features, Record, validated

DEMO = "demo"
PLACES = ("path", "features", "videos", "durations", "speech")  # the options that say where data lies
_OF_FEATURES = ("feature_fps", "feature_layout", "feature_encoder")
OPENING_OPTIONS = (*PLACES, *_OF_FEATURES, "skip_missing", "reader_options")  # a data module's, for its corpus


def open_corpus(
    path: str | Path,
    features: str | Path | None = None,
    durations: str | Path | None = None,
    skip_missing: bool = False,
    speech: str | Path | None = None,
    *,
    videos: str | Path | None = None,
    feature_fps: float | None = None,
    feature_layout: Layout | None = None,
    feature_encoder: str | None = None,
    **options: Any,
) -> Corpus:
    """Read a file or folder, or with `"demo"` the demo kitchen. The format is recognised from the files.

    `features`, `videos` and `speech` are joined to the recipes by video id. `durations` and the further `options` are
    those of the format's reader. One that it does not have is refused.
    """
    if path == DEMO:
        from lightning_gsir.datasets.demo import demo_folder

        path = demo_folder()
    path, feature_options = _existing(path), _feature_options(feature_fps, feature_layout, feature_encoder)
    given = {"features": features, "videos": videos, "durations": durations}
    places = {name: _existing(place) for name, place in given.items() if place}
    name, reader = _reader_of(path, skip_missing, options | places)
    corpus = reader.read(path)
    corpus.format = name
    _require_unique_ids(corpus)
    joined = {place: places[place] for place in places.keys() - _options_of(type(reader))}  # or else it has done so
    if "videos" in joined:
        join_videos(corpus, joined["videos"], reader.skip)
    as_read = [recipe.features for recipe in corpus.recipes]
    reader.join_features(corpus, feature_options.or_else(source=joined.get("features")))
    if feature_options != FeatureOptions() and not joined.get("features") and _same_features(corpus, as_read):
        raise UserError(f"The data.feature_* options describe features to join to {path}. Name --data.features.")
    if joined or name != "corpus":  # in a corpus of predictions, a step without times is one that was not found
        cover_videos(corpus)
    if speech:
        join_speech(corpus, None if speech == NO_SPEECH else _existing(speech))
    return _checked(corpus)


def open_with_options(options: Mapping[str, Any], without_lost: bool = False) -> Corpus:
    """The corpus of a data module that has these options, as a run stores them or as they are typed.

    `without_lost` leaves out the joined files that are no longer there, for a reader who needs only the annotations.
    """
    values = {name: options[name] for name in OPENING_OPTIONS if options.get(name) not in (None, "null")}
    for name in PLACES[1:] if without_lost else ():
        place = values.get(name, NO_SPEECH)
        if place != NO_SPEECH and not (is_data_set_name(place) or Path(place).expanduser().exists()):
            values |= dict.fromkeys((name, *_OF_FEATURES) if name == "features" else (name,))
    values["skip_missing"] = str(values.get("skip_missing")).lower() == "true"
    own = values.pop("reader_options", {})
    return open_corpus(**{"path": DEMO} | values | own)


def _feature_options(fps: Any, layout: Any, encoder: str | None) -> FeatureOptions:
    if layout not in (None, *get_args(Layout)):
        raise UserError(f"There is no data.feature_layout '{layout}'. {did_you_mean(str(layout), get_args(Layout))}")
    rate = None if fps is None else validated(Features, {"path": ".", "fps": fps}, "data.feature_fps").fps
    return FeatureOptions(fps=rate, layout=layout, encoder=encoder)


def _same_features(corpus: Corpus, earlier: list[Features | None]) -> bool:
    return [recipe.features for recipe in corpus.recipes] == earlier


def _options_of(kind: type[Reader]) -> dict[str, Any]:
    """Each one's type."""
    return {field.name: field.type for field in fields(kind)}


def _reader_of(path: Path, skip_missing: bool, options: dict[str, Any]) -> tuple[str, Reader]:
    # A plugin's reader comes first, since the built-in one for videos would claim any folder that holds some.
    for name in sorted(READERS, key=lambda name: name in READERS.built_in):
        types = _options_of(READERS[name])
        own = {key: options[key] for key in options.keys() & types}
        if not READERS[name](skip_missing=skip_missing, **own).recognises(path):
            continue
        if unknown := sorted(options.keys() - types.keys() - {"features", "videos"}):
            fix = did_you_mean(unknown[0], others) if (others := types.keys() - {"skip_missing"}) else "Leave it out."
            raise UserError(f"{path} is in the format '{name}', which has no option '{unknown[0]}'. {fix}")
        if own and name in READERS.built_in:  # they may be text, as they were typed
            wanted: dict[str, Any] = {key: (types[key], None) for key in own}
            model = create_model(name, __base__=Record, **wanted)
            own = validated(model, own, "data.reader_options").model_dump(exclude_unset=True)
        return name, READERS[name](skip_missing=skip_missing, **own)
    hides = " It hides the data set of that name: rename it." * (path.name in DATA_SETS and path.parent == Path.cwd())
    raise UserError(f"{path}: not a data set in a known format. `lightning list` shows the readers.{hides}")


def _existing(path: str | Path) -> Path:
    if not str(path).strip():
        raise UserError("The data's path is empty. Name a file or folder, or `demo`.")
    if is_data_set_name(path):
        return data_set_folder(str(path))
    if "://" in str(path):
        raise UserError(f"{path}: a URL is not read. Download the data and give its path.")
    if not Path(path).expanduser().exists():
        raise UserError(f"{path}: no such file or folder. Check the path.{name_hint(path)}")
    return resolved(path)


def _checked(corpus: Corpus) -> Corpus:
    report_skipped(corpus.skipped)
    if not corpus.recipes:
        raise UserError(f"{corpus.path}: holds no recipes. Check the path.")
    return corpus


def _require_unique_ids(corpus: Corpus) -> None:
    if repeated := [name for name, count in Counter(recipe.id for recipe in corpus.recipes).items() if count > 1]:
        raise UserError(f"{corpus.path}: several recipes have the id {some(repeated)}. Make ids unique.")


def report_skipped(skipped: dict[str, str]) -> None:
    if skipped:
        note(f"Going on without {len(skipped)} of the recipes:")
        for recipe_id, problem in skipped.items():
            note(f"  {recipe_id}: {problem}")
