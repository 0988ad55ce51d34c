"""EPIC-KITCHENS-100 (Damen et al., 2022): `EPIC_100_train.csv` and `EPIC_100_validation.csv`."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from lightning_gsir.datasets.annotations.published import files_with, named_rows, seconds_in, without_lone_split
from lightning_gsir.datasets.reader import Reader
from lightning_gsir.datasets.splits import split_in_name
from lightning_gsir.datasets.spreadsheet.cells import Times, list_items
from lightning_gsir.errors import UserError
from lightning_gsir.files import visible_files
from lightning_gsir.schema import Corpus, Recipe, Step, validated

_COLUMNS = ("video_id", "start_timestamp", "stop_timestamp", "narration", "verb", "verb_class", "noun", "noun_class")
_TOWARDS = ("-in", "-into", "-on", "-onto", "-to")  # after such a verb, the second noun is where the first goes


@dataclass
class EpicKitchensReader(Reader):
    """Each action is a step, and a change from the picture at its start to that at its end."""

    classes: Literal["action", "verb", "noun"] = "action"  # labels are their numbers; an action's is `verb,noun`

    def recognises(self, path: Path) -> bool:
        return bool(_files(path))

    def read(self, path: Path) -> Corpus:
        corpus, times = Corpus(path, []), Times([])
        durations = {
            row["video_id"]: seconds_in(row["duration"], where, Times([row["duration"]]))
            for file in visible_files(path if path.is_dir() else path.parent, "*video_info.csv")
            for where, row in named_rows(file, ("video_id", "duration"))
        }
        sources: dict[str, Path] = {}
        for file in _files(path):
            actions = defaultdict(list)
            for where, row in named_rows(file, _COLUMNS):
                start, end = (seconds_in(row[name], where, times) for name in ("start_timestamp", "stop_timestamp"))
                step = {"text": row["narration"], "label": self._label(row), "start": start, "end": end}
                actions[row["video_id"]].append((validated(Step, step, where), row))
            for video, own in actions.items():
                if (other := sources.setdefault(video, file)) != file:
                    raise UserError(f"{path}: '{video}' is both in {other.name} and in {file.name}. Keep one.")
                own.sort(key=lambda action: (action[0].start, action[0].end))
                record = {"id": video, "split": split_in_name(file), "duration": durations.get(video)}
                changes = [_change(index, step, row) for index, (step, row) in enumerate(own)]
                steps = [step for step, _ in own]
                corpus.recipes.append(Recipe.parse(record | {"steps": steps, "changes": changes}, f"{file}, {video}"))
        return without_lone_split(corpus)

    def _label(self, row: dict[str, str]) -> str:
        return ",".join(row[f"{kind}_class"] for kind in ("verb", "noun") if self.classes in (kind, "action"))


def _files(path: Path) -> list[Path]:
    """The test file has times only."""
    return files_with(path, (".csv", ".tsv"), "narration_id", "(verb|noun)_class")


def _change(index: int, step: Step, row: dict[str, str]) -> dict[str, Any]:
    others = list_items(row.get("all_nouns", ""))[1:] if row["verb"].endswith(_TOWARDS) else []
    return {
        "step": index,
        "action": row["verb"].replace("-", " "),
        "object": _in_words(row["noun"]),
        "destination": _in_words(others[0]) if others else None,
        "before": step.start,
        "after": step.end,
    }


def _in_words(noun: str) -> str:
    """The head comes first: `bowl:salad` is a salad bowl."""
    head, *modifiers = noun.split(":")
    return " ".join([*modifiers, head])
