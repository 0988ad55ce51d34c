"""HowToChange (Xue, Ashutosh and Grauman, 2024): `howtochange_eval.csv`."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from lightning_gsir.datasets.annotations.published import files_with, named_rows, seconds_in
from lightning_gsir.datasets.join.features import FeatureOptions
from lightning_gsir.datasets.reader import Reader
from lightning_gsir.datasets.spreadsheet.cells import Times
from lightning_gsir.errors import UserError
from lightning_gsir.schema import Corpus, Recipe, Seconds, Step, validated

_STATES = ("initial_state", "transitioning_state", "end_state")
_COLUMNS = ("video_name", "video_id", "start_time", "duration", "osc", *_STATES)
_Intervals = list[tuple[Seconds, Seconds]]


@dataclass
class HowToChangeReader(Reader):
    """Each row is a change, and a step that spans all its states. The clips of one video are a group."""

    whole_videos: bool = False  # a recipe for each source video, with times from its start, and not for each clip

    def recognises(self, path: Path) -> bool:
        return bool(_files(path))

    def read(self, path: Path) -> Corpus:
        corpus, rows = Corpus(path, []), defaultdict(list)
        for file in _files(path):
            for where, row in named_rows(file, _COLUMNS):
                rows[row["video_id" if self.whole_videos else "video_name"]].append((where, row))
        intervals = TypeAdapter(_Intervals)
        for name, own in rows.items():
            steps = sorted((self._step(*each, intervals) for each in own), key=lambda step: step.start or 0)
            where, row = own[0]
            duration = None if self.whole_videos else _seconds(row["duration"], where)
            record = {"id": name, "group": row["video_id"], "duration": duration, "steps": steps}
            changes = [_change(index, step) for index, step in enumerate(steps)]
            corpus.recipes.append(Recipe.parse(record | {"changes": changes}, where))
        return corpus

    def join_features(self, corpus: Corpus, options: FeatureOptions) -> None:
        """The authors' features are of whole videos, a row a second."""
        super().join_features(corpus, options.or_else(usual_fps=1.0) if self.whole_videos else options)

    def _step(self, where: str, row: dict[str, str], intervals: TypeAdapter[_Intervals]) -> Step:
        shift, states = _seconds(row["start_time"], where) if self.whole_videos else 0, {}
        for state in _STATES:
            try:
                spans = intervals.validate_json(row[state])
            except ValidationError:
                raise UserError(f"{where}, {state}: expected seconds such as [[0, 13.5], [20, 24]], or [].") from None
            states[state] = [[round(shift + time, 6) for time in span] for span in spans]
        times = [time for spans in states.values() for span in spans for time in span]
        if not times:
            raise UserError(f"{where}: no state has times. Give some, or delete the row.")
        extra = states | {"is_novel_osc": row.get("is_novel_osc", "").lower() in ("true", "1")}
        text = row["osc"].replace("_", " ")
        step = {"text": text, "label": row["osc"], "start": min(times), "end": max(times), "extra": extra}
        return validated(Step, step, where)


def _files(path: Path) -> list[Path]:
    """The training file names its changes, but has no states."""
    return files_with(path, (".csv", ".tsv"), "osc", "(initial|end)_state")


def _seconds(cell: str, where: str) -> float:
    return seconds_in(cell, where, Times([cell]))


def _change(index: int, step: Step) -> dict[str, Any]:
    action, _, thing = (step.text or "").partition(" ")
    before, after = (_clearest_moment(step.extra[state]) for state in ("initial_state", "end_state"))
    return {"step": index, "action": action, "object": thing, "before": before, "after": after}


def _clearest_moment(spans: list[list[float]]) -> float | None:
    """The middle of the longest, which is furthest from any cut."""
    return round(sum(max(spans, key=lambda span: span[1] - span[0])) / 2, 3) if spans else None
