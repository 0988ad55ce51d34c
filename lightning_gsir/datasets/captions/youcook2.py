"""YouCook2 and ActivityNet Captions: the official annotations, MART's files and Nishimura et al.'s ingredient files."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lightning_gsir.console import note
from lightning_gsir.datasets.captions.densecap import DensecapFeatures
from lightning_gsir.datasets.captions.json_fields import fields, read_videos, timed_step
from lightning_gsir.datasets.join.by_id import join_each
from lightning_gsir.datasets.join.features import FeatureOptions, matrices_by_id
from lightning_gsir.datasets.reader import Reader
from lightning_gsir.datasets.splits import split_in_name
from lightning_gsir.errors import UserError, some
from lightning_gsir.files import visible_files
from lightning_gsir.metrics.protocols import benchmark_protocol
from lightning_gsir.schema import Corpus, Recipe
from lightning_gsir.text.language import with_languages

_PREFIXED_ID = re.compile(r"v_.{11}")  # a YouTube id has 11 characters, and may itself start with v_
_FORMS = (  # the fields by which each is known, from the one that says most
    (b'"sentences"', b'"ingredients"'),
    (b'"database"', b'"annotations"'),
    (b'"sentences"',),
    (b'"captions"', b'"timestamps"'),
)


@dataclass
class YouCook2Reader(Reader):
    """Reads one annotation file, or those of a folder. A video that two files describe gets two references."""

    durations: Path | None = None  # densecap's file of seconds and frames, if it is kept apart

    def recognises(self, path: Path) -> bool:
        return bool(_annotation_files(path))

    def read(self, path: Path) -> Corpus:
        recipes: dict[str, Recipe] = {}
        sources: dict[str, Path] = {}
        for file in _annotation_files(path):
            for recipe in _read_annotations(file):
                first, source = recipes.setdefault(recipe.id, recipe), sources.setdefault(recipe.id, file)
                if first is recipe:
                    continue
                if source == file:
                    raise UserError(f"{file}: the video '{recipe.id}' is given twice. Keep one.")
                if first.split != recipe.split:
                    raise UserError(
                        f"{path}: '{recipe.id}' is in one split in {source.name} and in another in {file.name}. "
                        "Keep one set of annotation files in the folder."
                    )
                if recipe.steps not in (first.steps, *first.references):
                    first.references.append(recipe.steps)

        corpus = Corpus(path, with_languages(list(recipes.values())), protocol=benchmark_protocol(recipes.values()))
        for recipe in corpus.recipes:
            recipe.protocol = corpus.protocol
        return corpus

    def join_features(self, corpus: Corpus, options: FeatureOptions) -> None:
        """densecap's are known by their names, and are found within the data set's folder too."""
        is_folder = corpus.path.is_dir()
        if is_folder and not options.source and visible_files(corpus.path, "**/*_resnet.npy"):
            options = options.or_else(source=corpus.path)
        if not (source := options.source):
            return
        if not DensecapFeatures.are_among(matrices := matrices_by_id(source, corpus.recipes)):
            super().join_features(corpus, options)
            return
        if options != FeatureOptions(source):
            raise UserError(f"{source}: densecap's features have their own rate and layout. Leave out data.feature_*.")
        features = DensecapFeatures(matrices, self._durations(corpus.path if is_folder else corpus.path.parent, source))

        def join(recipe: Recipe) -> None:
            activitynet = bool(_PREFIXED_ID.fullmatch(recipe.id))
            recipe.features = features.of(recipe.id[2:] if activitynet else recipe.id, activitynet)

        join_each(corpus, join, self.skip)

    def _durations(self, folder: Path, features: Path) -> Path:
        found = {file for place in (folder, features) for file in visible_files(place, "*duration_frame.csv")}
        if not self.durations and len(found) != 1:
            raise UserError(
                f"{folder}: densecap's features need their duration file, such as yc2_duration_frame.csv. "
                "Name it with --data.durations."
            )
        return self.durations or found.pop()


def _annotation_files(path: Path) -> list[Path]:
    """A folder often holds the same steps in several forms. This picks the form that says most."""
    if path.is_dir():  # YouCook2's test file has times but no sentences, and would displace the validation videos
        files = [file for file in visible_files(path, "*.json") if "segments_only" not in file.name.lower()]
    else:
        files = [path] if path.suffix.lower() == ".json" else []
    heads = {}
    for file in files:
        with file.open("rb") as stream:
            heads[file] = stream.read(65_536).lower()
    for marks in _FORMS:
        if chosen := [file for file in files if all(mark in heads[file] for mark in marks)]:
            return chosen
    return []


def _read_annotations(file: Path) -> list[Recipe]:
    recipes, mended = [], []
    for name, entry in read_videos(file):
        where = f"{file}, video '{name}'"
        if _PREFIXED_ID.fullmatch(name) and "yc2" in file.name.lower():
            name = name[2:]
        values = fields(entry, where, optional=("sentences", "annotations", "ingredients", "subset"))
        record: dict[str, Any] = {
            "id": name,
            "split": values.get("subset", split_in_name(file)),
            "duration": values.get("duration"),
            "ingredients": values.get("ingredients"),
            "steps": _official_steps(values, where) if "annotations" in values else _listed_steps(values, where),
        }
        mended += [f"'{name}' {how}" for step in record["steps"] if (how := _mend_times(step, name, record["split"]))]
        recipes.append(Recipe.parse(record, where))
    if mended:
        note(f"{file}: {len(mended)} of its steps have impossible times: {some(mended)}.")
    return recipes


def _official_steps(values: dict[str, Any], where: str) -> list[dict[str, Any]]:
    if not isinstance(values["annotations"], list):
        raise UserError(f"{where}: 'annotations' must be a list of steps.")
    steps = [fields(step, where, ("segment",), ("sentence",)) for step in values["annotations"]]
    return [timed_step(step.get("sentence"), step["segment"], where) for step in steps]


def _listed_steps(values: dict[str, Any], where: str) -> list[dict[str, Any]]:
    """The ingredient files' `alignment` is left out: it marks mentions, which `first_mentions` finds in any corpus."""
    values = fields(values, where, ("sentences",), ("timestamps",))
    if "timestamps" not in values:
        if not (isinstance(values["sentences"], list) and len(values["sentences"]) == 1):
            raise UserError(f"{where}: no 'timestamps'. Add them; only a lone sentence may go without.")
        values["timestamps"] = [None]
    sentences, times = values["sentences"], values["timestamps"]
    if not (isinstance(sentences, list) and isinstance(times, list) and len(sentences) == len(times)):
        raise UserError(f"{where}: 'sentences' and 'timestamps' must be lists of the same length.")
    return [timed_step(sentence, span, where) for sentence, span in zip(sentences, times, strict=True)]


def _mend_times(step: dict[str, Any], video: str, split: Any) -> str | None:
    """Makes a step's times possible, and says how it changed them."""
    start, end = step["start"], step["end"]
    if not (isinstance(start, int | float) and isinstance(end, int | float)) or not (start < 0 or end < start):
        return None
    first, last = start, end
    if end < start and _PREFIXED_ID.fullmatch(video):  # two steps of ActivityNet Captions are published so
        first, last = end, start
    elif end < start and not str(split).lower().startswith("train"):  # one to train on is refused
        last = start  # it then overlaps nothing, as in the scoring scripts
    step["start"], step["end"] = max(first, 0), max(last, 0)
    return f"from {start} to {end} s is read as from {step['start']} to {step['end']} s"
