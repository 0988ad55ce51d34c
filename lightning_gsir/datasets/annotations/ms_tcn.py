"""The layout of MS-TCN (Abu Farha and Gall, 2019), in which 50 Salads, GTEA and Breakfast come: a label a frame."""

import re
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path, PureWindowsPath
from typing import Annotated

from pydantic import Field

from lightning_gsir.console import note
from lightning_gsir.datasets.annotations.published import subfolder
from lightning_gsir.datasets.join.by_id import without_suffix
from lightning_gsir.datasets.join.features import FeatureOptions
from lightning_gsir.datasets.join.lengths import video_seconds
from lightning_gsir.datasets.reader import Reader
from lightning_gsir.errors import UserError, did_you_mean, some
from lightning_gsir.files import read_text, visible_files
from lightning_gsir.schema import Corpus, Recipe
from lightning_gsir.video.rows import rows_fit

USUAL_FPS = 15.0
BACKGROUND = ("background", "SIL", "action_start", "action_end")  # of GTEA, Breakfast, and the last two of 50 Salads
_BUNDLE = re.compile(r"(train|val|test)\.split(\d+)\.(?:bundle|txt)", re.IGNORECASE)


@dataclass
class MsTcnReader(Reader):
    """Each run of one label is a step. Frame `i` starts at exactly `i / fps` seconds."""

    fps: Annotated[float, Field(gt=0, le=1000)] | None = None  # labels a second, which the layout does not store
    background: list[str] | str | None = None  # the labels that are no step, as a list or parted by commas

    def recognises(self, path: Path) -> bool:
        return bool((folder := subfolder(path, "groundTruth")) and visible_files(folder, "*.txt"))

    def read(self, path: Path) -> Corpus:
        if self.fps is None:
            note(f"{path}: taking {USUAL_FPS:g} labels a second. For another rate, set --data.reader_options.fps.")
        folder, classes, corpus = subfolder(path, "groundTruth") or path, _classes(path), Corpus(path, [])
        files = {file.stem: file for file in visible_files(folder, "*.txt")}
        folds = _folds(path)
        listed = {name for fold in folds for name in fold}
        for name in sorted(listed - files.keys()):
            self.skip(corpus, name, UserError(f"{folder}: {name}.txt is missing, and a bundle lists it."))
        if unlisted := [name for name in files if folds and name not in listed]:
            note(f"{path}: left out {some(unlisted)}, which no bundle lists.")
        runs = {name: _runs(file, classes) for name, file in files.items() if name not in unlisted}
        background = self._background({*classes.values(), *(label for own in runs.values() for label, _, _ in own)})
        fps = self.fps or USUAL_FPS
        for name, own in runs.items():
            steps = [
                {"text": label.replace("_", " "), "label": label, "start": first / fps, "end": stop / fps}
                for label, first, stop in own
                if label not in background
            ]
            splits = [fold.get(name) for fold in folds]
            record = {"id": name, "split": next(iter(splits), None), "folds": splits, "duration": own[-1][2] / fps}
            corpus.recipes.append(Recipe.parse(record | {"steps": steps}, str(files[name])))
        return corpus

    def join_features(self, corpus: Corpus, options: FeatureOptions) -> None:
        """They have a column for each label."""
        fps = self.fps or USUAL_FPS
        for recipe in corpus.recipes[:1]:  # one joined video is enough to show a wrong rate
            frames = round((recipe.duration or 0) * fps)
            if (seconds := video_seconds(recipe)) and not rows_fit(frames, fps, seconds):
                raise UserError(
                    f"{recipe.video} lasts {seconds:g} s, which {frames:,} labels at {fps:g} a second do not fit. "
                    f"Give their rate with --data.reader_options.fps (here it would be {frames / seconds:.4g})."
                )
        own = subfolder(corpus.path, "features")
        source = own if own and any(own.iterdir()) else None
        super().join_features(corpus, options.or_else(source=source, usual_fps=fps, layout="width_time"))

    def _background(self, known: set[str]) -> set[str]:
        if self.background is None:
            return set(BACKGROUND)
        given = self.background.split(",") if isinstance(self.background, str) else self.background
        for name in (labels := {name.strip() for name in given} - {""}) - known:
            raise UserError(f"data.reader_options.background: no label is '{name}'. {did_you_mean(name, known)}")
        return labels


def _lines(file: Path) -> list[tuple[int, str]]:
    """Those that are neither blank nor comments, such as `#bundle`, with their numbers."""
    lines = enumerate(map(str.strip, read_text(file).split("\n")), 1)
    return [(number, line) for number, line in lines if line and not line.startswith("#")]


def _classes(folder: Path) -> dict[str, str]:
    """The name of each class in `mapping.txt`, by its number and by that name."""
    names = {}
    for file in visible_files(folder, "mapping.txt"):
        for number, line in _lines(file):
            if not (found := re.fullmatch(r"(\d+)\s+(.+)", line)):
                raise UserError(f"{file}, line {number}: expected a number and a label, as in `0 take`.")
            names[found[1]] = found[2]
    return names | {name: name for name in names.values()}


def _runs(file: Path, classes: dict[str, str]) -> list[tuple[str, int, int]]:
    """Each label with its first frame and the frame after its last."""
    text, runs, first = read_text(file), [], 0
    blank_above = text[: len(text) - len(text.lstrip())].count("\n")
    for label, frames in groupby(map(str.strip, text.strip().split("\n"))):
        where = f"{file}, line {blank_above + first + 1}"
        if not label:
            raise UserError(f"{where}: no label. Give one for each frame, a line each, and delete any other line.")
        if classes and label not in classes:
            raise UserError(f"{where}: '{label[:60]}' is not in mapping.txt. {did_you_mean(label, classes.values())}")
        runs.append((classes.get(label, label), first, first := first + len(list(frames))))
    return runs


def _folds(folder: Path) -> list[dict[str, str]]:
    """For each official split, in the order of their numbers, the split of each video."""
    folds: dict[int, dict[str, str]] = {}
    for file in visible_files(subfolder(folder, "splits") or folder):
        if named := _BUNDLE.fullmatch(file.name):
            split, fold = named[1].lower(), folds.setdefault(int(named[2]), {})
            for number, line in _lines(file):
                name = without_suffix(PureWindowsPath(line).name, (".txt", ".npy"))  # it parts at both slashes
                if fold.setdefault(name, split) != split:
                    raise UserError(f"{file}, line {number}: '{name}' is in the {fold[name]} bundle too. Keep one.")
    return [folds[number] for number in sorted(folds)]
