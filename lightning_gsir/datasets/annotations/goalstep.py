"""Ego4D Goal-Step (Song et al., 2023): `goalstep_train.json` and `goalstep_valid.json`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from lightning_gsir.console import note
from lightning_gsir.datasets.annotations.published import files_with, in_order, listed, without_lone_split
from lightning_gsir.datasets.captions.json_fields import fields, timed_step
from lightning_gsir.datasets.join.features import FeatureOptions
from lightning_gsir.datasets.reader import Reader
from lightning_gsir.datasets.splits import split_in_name
from lightning_gsir.errors import some
from lightning_gsir.files import read_json
from lightning_gsir.schema import Corpus, Recipe, Step, validated

_EGO4D_FPS = 30 / 16  # its published features step by 16 frames
_FLAGS = ("is_continued", "is_procedural", "is_relevant")


@dataclass
class GoalStepReader(Reader):
    """A step's text is its description, and its label its category."""

    level: Literal["steps", "substeps", "both"] = "steps"

    def recognises(self, path: Path) -> bool:
        return bool(_files(path))

    def read(self, path: Path) -> Corpus:
        corpus, bare = Corpus(path, [], counts={"substeps": 0}), []
        for file in _files(path):
            top = fields(read_json(file), str(file), ("videos",))
            for number, entry in enumerate(listed(top, "videos", str(file)), 1):
                video = fields(entry, f"{file}, video {number}", ("video_uid", "segments"), ("goal_description",))
                name = str(video["video_uid"]).strip()
                where = f"{file}, video '{name}'"
                steps = _segments(video, where)
                substeps = [substep for step in steps for substep in _segments(step, where)]
                corpus.counts["substeps"] += len(substeps)
                if not (chosen := {"steps": steps, "substeps": substeps, "both": steps + substeps}[self.level]):
                    bare.append(name)
                    continue
                split = top["split"] if top.get("split") in ("train", "val", "test") else split_in_name(file)
                record = {"id": name, "split": split, "title": video.get("goal_description")}
                timed = in_order([_step(segment, where) for segment in chosen])
                corpus.recipes.append(Recipe.parse(record | {"steps": timed}, where))
        if bare:
            note(f"{path}: left out {len(bare)} videos that have no {self.level}: {some(bare, 2)}.")
        return without_lone_split(corpus)

    def join_features(self, corpus: Corpus, options: FeatureOptions) -> None:
        super().join_features(corpus, options.or_else(usual_fps=_EGO4D_FPS))


def _files(path: Path) -> list[Path]:
    """The test file has no times. One of `trainval` would give every video a second time."""
    files = files_with(path, (".json",), "video_uid", "step_category", "start_time")
    return [file for file in files if "trainval" not in file.name.lower()] or files


def _segments(parent: dict[str, Any], where: str) -> list[dict[str, Any]]:
    required = ("start_time", "end_time", "step_description", "step_category")
    segments = listed(parent, "segments", where) if parent.get("segments") else []
    return [fields(segment, where, required) for segment in segments]


def _step(segment: dict[str, Any], where: str) -> Step:
    step = timed_step(segment["step_description"], [segment["start_time"], segment["end_time"]], where)
    extra = {name: segment[name] for name in _FLAGS if name in segment}
    return validated(Step, step | {"label": segment["step_category"], "extra": extra}, where)
