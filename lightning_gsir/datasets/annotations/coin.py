"""COIN (Tang et al., 2019): `COIN.json`."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lightning_gsir.datasets.annotations.published import files_with, in_order, listed, without_lone_split
from lightning_gsir.datasets.captions.json_fields import fields, read_videos, timed_step
from lightning_gsir.datasets.reader import Reader
from lightning_gsir.schema import Corpus, Recipe, Step, validated


@dataclass
class CoinReader(Reader):
    classes_by_task: bool = False  # whether steps of one name in two tasks are two classes, as the authors count

    def recognises(self, path: Path) -> bool:
        return bool(_files(path))

    def read(self, path: Path) -> Corpus:
        videos = [
            (name, entry, f"{file}, video '{name}'") for file in _files(path) for name, entry in read_videos(file)
        ]
        return without_lone_split(Corpus(path, [self._recipe(*video) for video in videos]))

    def _recipe(self, name: str, entry: Any, where: str) -> Recipe:
        values = fields(entry, where, ("annotation", "class"), ("subset", "duration"))
        task, steps = str(values["class"]).strip(), []
        for annotation in listed(values, "annotation", where):
            step = fields(annotation, where, ("segment", "label"))
            label = f"{task}: {step['label']}" if self.classes_by_task else step["label"]
            steps.append(validated(Step, timed_step(step["label"], step["segment"], where) | {"label": label}, where))
        title = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", task)  # ReplaceCDDriveWithSSD
        record = {"id": name, "split": values.get("subset"), "title": title, "duration": values.get("duration")}
        return Recipe.parse(record | {"steps": in_order(steps)}, where)


def _files(path: Path) -> list[Path]:
    return files_with(path, (".json",), 'annotation(?="\\s*:)', 'segment(?="\\s*:)', 'label(?="\\s*:)')
