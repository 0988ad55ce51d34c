"""CaptainCook4D: its steps and task graphs, joined to features that others have published."""

import pickletools
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any

import numpy as np

from lightning_gsir.datasets.corpus import RECIPES_FILE
from lightning_gsir.datasets.public.data_set import DataSet
from lightning_gsir.datasets.public.files import save_features
from lightning_gsir.datasets.public.source import Source
from lightning_gsir.files import read_json, read_yaml, write_json_lines

ROW_SECONDS = 4  # of captaincook_frames; its source has a row a second

_ANNOTATIONS = Source(
    "CaptainCook4D/annotations",
    "a8a920a3293c4db27099a20ddbe3a3a9be1283e3",
    ["annotation_json/complete_step_annotations.json", "annotation_json/step_idx_description.json", "task_graphs"],
)
_SPLITS = Source(
    "CaptainCook4D/error_recognition",
    "35ef284a673230a3df09dd971fc5163414f23b2b",
    ["er_annotations/recordings_combined_splits.json"],
)
_FRAMES_FILE = "{}_360p_224.mp4_1s_1s.npz"
_SHARED_NOTES = (
    "The ingredient lists are model-labelled. The structure is made by rule, from task graphs and first mentions.\n"
    "Every test sentence occurs in training, and the list gives the recipe away. Compare models without the lists.\n"
    "Many recordings hold deliberate mistakes. Their text is what was meant, not what was done."
)


@cache
def _tables() -> dict[str, Any]:
    return read_yaml(Path(__file__).with_suffix(".yaml"))


class _CaptainCook(DataSet):
    licence = "Apache-2.0"
    citation = (
        'Peddi et al., "CaptainCook4D: A Dataset for Understanding Errors in Procedural Activities", NeurIPS 2024.'
    )


class CaptainCookSteps(_CaptainCook):
    sources = (
        _ANNOTATIONS,
        _SPLITS,
        Source(
            "zeynepoztunc/aml-procedural-mistake-detection",
            "52daa42ee511645e042feb9ff979899f4695d984",
            ["extension_data/step_embeddings_gt.pkl"],
        ),
    )
    tasks = ("generation",)
    megabytes = 3
    authors = "Rohith Peddi et al.; EgoVLP features from zeynepoztunc/aml-procedural-mistake-detection"
    notes = _SHARED_NOTES

    def build(self, files: Path, folder: Path) -> None:
        vectors, recipes = step_vectors((files / "step_embeddings_gt.pkl").read_bytes()), []
        for recording in _recordings(files):
            matrix = np.stack([vectors[recording.id][step.start, step.end] for step in recording.steps])
            path = save_features(matrix, folder, recording.id)
            recipes.append(recording.recipe({"path": path, "per_step": True, "encoder": "showlab/EgoVLP"}))
        write_json_lines(folder / RECIPES_FILE, recipes)


class CaptainCookFrames(_CaptainCook):
    tasks = ("retrieval", "step_finding", "generation")
    megabytes = 213
    authors = "Rohith Peddi et al.; Perception Encoder features from ValeriaMegale/aml-2025-mistake-detection"
    notes = (
        f"{_SHARED_NOTES}\nThe changes' objects and destinations are model-labelled. Only 126 changes are for testing."
    )

    def __init__(self) -> None:
        paths = [f"data/step3/features/{_FRAMES_FILE.format(name)}" for name in _tables()["with_frames"]]
        frames = Source("ValeriaMegale/aml-2025-mistake-detection", "5987b5fc22e83d0521c86cddfb439ebc5caafe57", paths)
        self.sources = (_ANNOTATIONS, _SPLITS, frames)

    def build(self, files: Path, folder: Path) -> None:
        recipes = []
        for recording in (one for one in _recordings(files) if one.id in _tables()["with_frames"]):
            with np.load(files / _FRAMES_FILE.format(recording.id)) as archive:
                rows = archive["features"]
            # The source drops the video's last, partial second. The + 1 keeps that second inside a row.
            middles = np.minimum(np.arange(0, len(rows) + 1, ROW_SECONDS) + ROW_SECONDS // 2, len(rows) - 1)
            path = save_features(rows[middles], folder, recording.id)
            features = {"path": path, "fps": 1 / ROW_SECONDS, "encoder": "timm/vit_pe_core_base_patch16_224.fb"}
            recipes.append(recording.recipe(features) | {"changes": recording.changes()})
        write_json_lines(folder / RECIPES_FILE, recipes)


@dataclass
class _Step:
    number: int  # the data set's, of its sentence
    verb: str
    text: str
    start: float
    end: float
    needs: list[int]

    def times(self) -> tuple[float, float]:
        return round(float(self.start), 2), round(float(self.end), 2)


@dataclass
class _Recording:
    id: str
    split: str
    title: str
    dish: int
    steps: list[_Step]

    def recipe(self, features: dict[str, Any]) -> dict[str, Any]:
        """An ingredient enters at the first step that mentions it."""
        ingredients, patterns = _tables()["ingredients"][self.dish], _tables()["mentioned_as"].get(self.dish, {})
        unused = {i: re.compile(rf"\b{patterns.get(name, name)}", re.IGNORECASE) for i, name in enumerate(ingredients)}
        steps = []
        for step in self.steps:
            entering = [index for index, mention in unused.items() if mention.search(step.text)]
            unused = {index: mention for index, mention in unused.items() if index not in entering}
            start, end = step.times()
            steps.append({"text": step.text, "start": start, "end": end, "ingredients": entering, "needs": step.needs})
        head = {"id": self.id, "split": self.split, "title": self.title, "language": "en"}
        return head | {"ingredients": ingredients, "features": features, "steps": steps}

    def changes(self) -> list[dict[str, Any]]:
        """One for each step that acts on a food. Its object comes from the latest change among the step's needs."""
        changes: list[dict[str, Any]] = []
        for index, step in enumerate(self.steps):
            if words := _tables()["changes"].get(step.number):
                before, after = step.times()
                names = dict(zip(("object", "destination"), words.split(" > "), strict=False))
                change = {"step": index, "action": step.verb.lower(), **names, "before": before, "after": after}
                sources = [i for i, earlier in enumerate(changes) if earlier["step"] in step.needs]
                changes.append(change | ({"object_from": sources[-1]} if sources else {}))
        return changes


def _recordings(files: Path) -> Iterator[_Recording]:
    """Those that are in a split, which is all but one."""
    splits = {
        name: split for split, ids in read_json(files / "recordings_combined_splits.json").items() for name in ids
    }
    sentences = {int(number): text for number, text in read_json(files / "step_idx_description.json").items()}
    for name, recording in read_json(files / "complete_step_annotations.json").items():
        if name in splits:
            title = recording["activity_name"]
            graph = read_json(files / "task_graphs" / f"{title.lower().replace(' ', '')}.json")
            steps = _performed_steps(recording["steps"], graph, sentences)
            yield _Recording(name, splits[name], title, recording["activity_id"], list(steps))


def _performed_steps(steps: list[dict[str, Any]], graph: dict[str, Any], sentences: dict[int, str]) -> Iterator[_Step]:
    """In order of time. Each needs the earlier steps that come directly before it in the task graph."""
    names = {int(node): sentence for node, sentence in graph["steps"].items()}
    parents = {node: [source for source, target in graph["edges"] if target == node] for node in names}
    order = list(TopologicalSorter(parents).static_order())
    numbers = {sentence: number for number, sentence in sentences.items()}
    done: list[int] = []

    def needs(node: int) -> list[int]:
        return [index for index, earlier in enumerate(done) if earlier in parents[node]]

    performed = (step for step in steps if 0 <= step["start_time"] < step["end_time"])  # a skipped one is at -1
    for step in sorted(performed, key=lambda step: step["start_time"]):
        sentence = step["description"] if step["description"] in names.values() else sentences[step["step_id"]]
        # A sentence may name several nodes. Take an unused one, and of those the one whose parent came last.
        nodes = [node for node in order if names[node] == sentence]
        node = max([node for node in nodes if node not in done] or nodes, key=lambda n: max(needs(n), default=-1))
        verb, text = (part.strip() for part in step["description"].split("-", 1))
        yield _Step(numbers[sentence], verb, text, step["start_time"], step["end_time"], needs(node))
        done.append(node)


def step_vectors(pickled: bytes) -> dict[str, dict[tuple[float, float], np.ndarray]]:
    """Each recording's vectors, by their step's start and end. The pickle is scanned, since loading one runs code.

    It holds a recording's id, then the bytes of its float16 matrix, then each row's step number, start and end.
    """
    matrices, numbers, name = {}, defaultdict[str, list[Any]](list), ""
    for code, value, _ in pickletools.genops(pickled):
        if isinstance(value, str) and re.fullmatch(r"\d+_\d+", value):
            name = value
        elif code.name == "BINBYTES" and value:
            matrices[name], numbers[name] = np.frombuffer(value, "<f2").reshape(-1, 256), []
        elif code.name == "BINFLOAT" or code.name.startswith("BININT"):
            numbers[name].append(value)
    vectors = {}
    for name, matrix in matrices.items():
        times = numbers[name][: 3 * len(matrix)]  # other numbers follow
        vectors[name] = dict(zip(zip(times[1::3], times[2::3], strict=True), matrix, strict=True))
    return vectors
