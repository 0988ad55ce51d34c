"""CrossTask (Zhukov et al., 2019): the folder `crosstask_release`."""

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from pydantic import PositiveInt

from lightning_gsir.datasets.annotations.published import in_order, plain_cell, seconds_in, subfolder
from lightning_gsir.datasets.join.features import FeatureOptions
from lightning_gsir.datasets.reader import Reader
from lightning_gsir.datasets.spreadsheet.cells import Times
from lightning_gsir.errors import UserError
from lightning_gsir.files import read_text, visible_files
from lightning_gsir.identity import digest
from lightning_gsir.schema import Corpus, Recipe, Step, validated

_TASKS_FILE = "tasks_primary.txt"
_LINES_A_TASK = 5  # its id, name, address, number of steps, and steps


class _Task(NamedTuple):
    title: str
    steps: list[str]


@dataclass
class CrossTaskReader(Reader):
    """The videos of `videos_val.csv` are for validation, and the other annotated ones for training."""

    train_per_task: PositiveInt | None = None  # draw so many videos of each task to train on, and test on the rest
    seed: int = 0  # of that draw
    classes_by_task: bool = False  # whether steps of one name in two tasks are two classes, as the authors count

    def recognises(self, path: Path) -> bool:
        return bool(visible_files(path, _TASKS_FILE))

    def read(self, path: Path) -> Corpus:
        if not (folder := subfolder(path, "annotations")):
            raise UserError(f"{path}: the folder `annotations` is missing. Unpack all of crosstask_release.")
        tasks = _tasks(visible_files(path, _TASKS_FILE)[0])
        validation = {name for file in visible_files(path, "videos_val.csv") for _, row in _rows(file) for name in row}
        by_task = defaultdict(list)
        for file in visible_files(folder, "*.csv"):
            task_id, _, video = file.stem.partition("_")
            if task_id not in tasks:
                raise UserError(f"{file}: {_TASKS_FILE} has no task {task_id}. Name the file TASK_VIDEO.csv.")
            split = "val" if video in validation else "train" if validation or self.train_per_task else None
            record = {"id": video, "split": split, "title": tasks[task_id].title}
            by_task[task_id].append(Recipe.parse(record | {"steps": self._steps(file, tasks[task_id])}, str(file)))
        for recipes in by_task.values() if self.train_per_task else ():
            drawn = sorted((r for r in recipes if r.split == "train"), key=lambda r: digest(self.seed, r.id))
            for recipe in drawn[self.train_per_task :]:
                recipe.split = "test"
        return Corpus(path, [recipe for own in by_task.values() for recipe in own], counts={"tasks": len(by_task)})

    def join_features(self, corpus: Corpus, options: FeatureOptions) -> None:
        super().join_features(corpus, options.or_else(usual_fps=1.0))

    def _steps(self, file: Path, task: _Task) -> list[Step]:
        rows, steps = _rows(file), []
        times = Times(cell for _, row in rows for cell in row[1:])
        names = {str(number): name for number, name in enumerate(task.steps, 1)}
        for where, row in rows:
            if len(row) != 3 or row[0] not in names:
                raise UserError(f"{where}: expected a step from 1 to {len(names)}, its start and its end: 1,2.5,9.0")
            text, (start, end) = names[row[0]], (seconds_in(cell, where, times) for cell in row[1:])
            label = f"{task.title}: {text}" if self.classes_by_task else text
            steps.append(validated(Step, {"text": text, "label": label, "start": start, "end": end}, where))
        return in_order(steps)


def _rows(file: Path) -> list[tuple[str, list[str]]]:
    """Where each row is, and its cells. These files have no header."""
    text = read_text(file)
    delimiter = max(";\t,", key=text.__contains__)
    rows = ([cell for cell in map(_bare, line.split(delimiter)) if cell] for line in text.split("\n"))
    return [(f"{file}, line {number}", row) for number, row in enumerate(rows, 1) if row]


def _bare(cell: str) -> str:
    return plain_cell(cell.strip().strip('"'))


def _tasks(file: Path) -> dict[str, _Task]:
    lines = [(number, line.strip()) for number, line in enumerate(read_text(file).split("\n"), 1) if line.strip()]
    tasks = {}
    for start in range(0, len(lines), _LINES_A_TASK):
        block = [line for _, line in lines[start : start + _LINES_A_TASK]]
        steps = re.split(r"\s*,\s*", block[-1])
        if len(block) < _LINES_A_TASK or block[3] != str(len(steps)):
            raise UserError(
                f"{file}, line {lines[start][0]}: expected a task's id, name, address, number of steps, and that many "
                "steps parted by commas, on five lines."
            )
        tasks[block[0]] = _Task(block[1], steps)
    return tasks
