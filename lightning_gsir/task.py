"""`Task`: what ties a problem's data module, scorer, predictor and report together."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, ClassVar

from lightning_gsir.datasets.corpus import records
from lightning_gsir.registry import DATA_MODULES, METRICS, TASKS
from lightning_gsir.reports.examples import Example, step_examples
from lightning_gsir.runs.scores import Scores
from lightning_gsir.schema import Recipe


@dataclass
class Scoring:
    """How to score."""

    quick: bool = False  # within training, only the main score is needed: no controls, nothing slow
    protocol: str | None = None  # how captions are split into words
    by_sentence: bool = False


class Task:
    """A subclass names its `data_module` and `main` score, and writes `score`. A model names its task in `task`.

    A part is a class, or the name of one, so that scoring and reporting need not import torch.
    """

    data_module: ClassVar[str | type]  # a registered name
    scorer: ClassVar[str | type] = "lightning_gsir.callbacks.scorer:Scorer"
    predictor: ClassVar[str | type] = "lightning_gsir.pipelines.predictor:Predictor"  # what `load` gives
    main: ClassVar[str]  # the score that chooses the epoch; higher is better
    reports: ClassVar[str] = ""  # the names of its scores and controls, so that `reproduce` finds a misspelling early
    tables: ClassVar[tuple[str, str]] = "examples", "figures"  # their names in Weights & Biases

    def score(self, predictions: list[Recipe], gold: list[Recipe], how: Scoring) -> Scores:
        """Of a prediction for each gold recipe. Both the trainer and `lightning score` call it."""
        raise NotImplementedError

    def applies(self, predictions: list[Recipe], gold: list[Recipe]) -> bool:
        """Whether `lightning score` should call `score` for predictions that are not from a run of this task."""
        return False

    def claims(self, predictions: list[Recipe]) -> bool:
        """Whether `lightning score` should call no other task, since these repeat what the others would predict."""
        return False

    def examples(self, lines: list[Any], gold: dict[str, Recipe], folder: Path, most: int | None) -> list[Example]:
        """For the report: at `most` so many, from the lines of `predictions.jsonl`, whose paths lead from `folder`."""
        return step_examples([Recipe.parse(line, str(folder)) for line in lines[:most]], gold)

    def records(self, predictions: list[Any], folder: Path) -> list[dict[str, Any]]:
        """The lines of a `predictions.jsonl` in this folder."""
        return records(predictions, folder)

    def part(self, name: str) -> Any:
        """The class that `data_module`, `scorer` or `predictor` stands for."""
        if not isinstance(part := getattr(self, name), str):
            return part
        return resolve_name(part) if ":" in part else DATA_MODULES[part]


def plugin_scores(task: str, predictions: list[Any], gold: list[Recipe]) -> dict[str, float]:
    metrics = dict(plugin_metrics(task))
    lines = TASKS[task]().records(predictions, Path()) if metrics else []
    return {name: float(metric(lines, gold)) for name, metric in metrics.items()}


def plugin_metrics(task: str) -> Iterable[tuple[str, Any]]:
    """The registered functions and classes that name this `task`, or name none."""
    for name in METRICS:
        if TASKS[getattr(metric := METRICS[name], "task", task)] is TASKS[task]:
            yield name, metric() if isinstance(metric, type) else metric
