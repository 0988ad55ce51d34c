"""YouCook2's steps with what the cooks say."""

import csv
import math
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lightning_gsir.datasets.corpus import RECIPES_FILE
from lightning_gsir.datasets.public import youcook2
from lightning_gsir.datasets.public.data_set import DataSet
from lightning_gsir.datasets.public.source import Source
from lightning_gsir.files import read_json, write_json_lines

_STEPS = Source(*youcook2.MART, [youcook2.ANNOTATIONS])
_SECONDS_A_WORD = 0.5
_Lines = list[tuple[float, float, str]]  # start, end and text


class SpeechByStep(DataSet):
    sources = (
        _STEPS,
        Source(
            "MikeWangWZHL/VidIL",
            "a8ec9faf63dc003fb541b8c9e552774cbe9483f2",
            ["shared_datasets/Youcook2/value_ann/videoid_2_subtitle_yc2c.json"],
        ),
    )
    tasks = ("generation",)
    megabytes = 2
    authors = f"{youcook2.AUTHORS}; transcripts from VALUE (Li et al.), cut into steps by VidIL (Wang et al.)"
    licence = "CC BY-NC-SA 4.0"
    citation = (
        f"{youcook2.CITATION}\nLi et al., the VALUE benchmark, NeurIPS 2021.\n"
        'Wang et al., "Language Models with Image Descriptors are Strong Few-Shot Video-Language Learners", '
        "NeurIPS 2022."
    )
    notes = "Each line has a step and no times, which gives the boundaries away. Never use it for finding steps."

    def build(self, files: Path, folder: Path) -> None:
        said, recipes = read_json(files / "videoid_2_subtitle_yc2c.json"), []
        for name, video in sorted(_videos(files).items()):
            lines = (said[f"{name}_{step['id']}"] for step in video["annotations"])
            speech = [
                {"text": text, "step": step} for step, texts in enumerate(lines) for text in texts if text.strip()
            ]
            recipes.append(_recipe(name, video, speech))
        write_json_lines(folder / RECIPES_FILE, recipes)


class TimedSpeech(DataSet):
    sources = (
        _STEPS,
        Source(
            "frankxu2004/cooking-procedural-extraction",
            "9f2f6d841e02e62a0e66227ffb8c0ca188ec0d17",
            ["youcook2/tolabel_azure.csv"],
        ),
        Source(
            "RenShuhuai-Andy/TimeChat", "c60b332b38a6327b976ebcee363c938ca95b610d", ["metrics/dvc/example_gt_file.json"]
        ),
    )
    tasks = ("step_finding", "generation")
    megabytes = 2
    authors = (
        f"{youcook2.AUTHORS}; training speech from Frank Xu et al.; test speech from TimeChat (Shuhuai Ren et al.)"
    )
    licence = "None stated for the training speech; BSD-3-Clause for the test speech"
    citation = (
        f"{youcook2.CITATION}\n"
        'Xu et al., "A Benchmark for Structured Procedural Knowledge Extraction from Cooking Videos", 2020.\n'
        'Ren et al., "TimeChat: A Time-sensitive Multimodal Large Language Model for Long Video Understanding", '
        "CVPR 2024."
    )
    notes = (
        "Training and test speech come from different recognisers, which cut and spell differently.\n"
        "The training lines' ends are made by rule. The test lines' times are exact to a 99th of the video."
    )

    def build(self, files: Path, folder: Path) -> None:
        videos, recipes = _videos(files), []
        training = {name for name, video in videos.items() if video["subset"] == "training"}
        said = {name: lines for name, lines in _training_speech(files / "tolabel_azure.csv") if name in training}
        for name, lines in sorted((said | dict(_test_speech(files / "example_gt_file.json", videos))).items()):
            duration = videos[name]["duration"]
            speech = [
                {"text": text, "start": round(min(start, duration), 2), "end": round(min(max(start, end), duration), 2)}
                for start, end, text in lines
                if text
            ]
            recipes.append(_recipe(name, videos[name], speech))
        write_json_lines(folder / RECIPES_FILE, recipes)


def _videos(files: Path) -> dict[str, Any]:
    return read_json(files / Path(youcook2.ANNOTATIONS).name)["database"]


def _recipe(name: str, video: dict[str, Any], speech: list[dict[str, Any]]) -> dict[str, Any]:
    return {
        "id": name,
        "split": {"training": "train", "validation": "test"}[video["subset"]],
        "protocol": "mart",
        "duration": round(video["duration"], 2),
        "steps": [
            {"text": step["sentence"], "start": step["segment"][0], "end": step["segment"][1]}
            for step in video["annotations"]
        ],
        "speech": speech,
    }


def _training_speech(file: Path) -> Iterator[tuple[str, _Lines]]:
    """Only starts are published. A line lasts until the next, or for as long as its words can take."""
    videos = defaultdict(list)
    with file.open(encoding="utf-8", newline="") as rows:
        for _, url, clock, text, _ in csv.reader(rows):
            seconds = sum(float(part) * 60**place for place, part in enumerate(reversed(clock.split(":"))))
            videos[url.split("v=")[1][:11]].append((round(seconds, 2), text))
    for name, lines in videos.items():
        lines.sort()
        following = [start for start, _ in lines[1:]] + [math.inf]
        yield (
            name,
            [
                (start, min(next_start, start + 1 + _SECONDS_A_WORD * len(text.split())), text)
                for (start, text), next_start in zip(lines, following, strict=True)
            ],
        )


def _test_speech(file: Path, videos: dict[str, Any]) -> Iterator[tuple[str, _Lines]]:
    """A time is published as the token `floor(99 * time / duration)`. This takes the middle of its stretch."""
    for record in read_json(file)["annotations"]:
        name = record["image_id"].removesuffix(".mp4")
        unit = videos[name]["duration"] / 99
        lines = re.findall(r"<time_token_(\d+)> <time_token_(\d+)> ([^<]*)", record["asr_text"])
        yield name, [((int(start) + 0.5) * unit, (int(end) + 0.5) * unit, text.strip()) for start, end, text in lines]
