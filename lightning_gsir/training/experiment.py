"""An experiment file, and the runs that it calls for."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from pydantic import Field, model_validator

from lightning_gsir.errors import UserError, did_you_mean
from lightning_gsir.files import read_yaml
from lightning_gsir.identity import digest
from lightning_gsir.schema import Record, validated
from lightning_gsir.training.configs import find, read_config

Options = dict[str, Any]
"""LightningCLI's options without their dashes, such as `{"model.before": False}`."""


class Row(Record):
    name: str
    config: str | None = None
    options: Options = {}
    control: str | None = None  # in place of a config: a control that the first trained row's scorer reports
    published: dict[str, float] = {}

    @model_validator(mode="after")
    def _trained_or_control(self) -> Self:
        if (self.config is None) == (self.control is None):
            raise ValueError("give either `config` or `control`")
        return self


class Experiment(Record):
    title: str
    scores: list[str] = Field(min_length=1)
    rows: list[Row]
    options: Options = {}  # for every row
    seeds: list[int] = Field([0], min_length=1)
    folds: int | None = Field(None, ge=2)  # used only where the corpus has no splits of its own
    against: str | None = None  # the row that the bootstrap intervals compare with
    gpu_gigabytes: float | None = Field(None, gt=0)  # the most that a run takes; if given, runs share a GPU
    published: str = "the paper"  # whose the published figures are, and on what data

    @model_validator(mode="after")
    def _rows_are_named(self) -> Self:
        trained = [row.name for row in self.rows if row.config]
        if not trained or len({row.name for row in self.rows}) < len(self.rows):
            raise ValueError("give each row a name of its own, and at least one of them a `config`")
        if self.against is not None and self.against not in trained:
            raise ValueError(f"`against` names no trained row. {did_you_mean(self.against, trained)}")
        return self

    @classmethod
    def read(cls, name: str | Path) -> Self:
        path = find(name, "recipes")
        experiment = validated(cls, read_yaml(path), str(path))
        for row in experiment.rows:
            if row.config and (beside := path.parent / row.config).is_file():
                row.config = str(beside)
        return experiment


@dataclass
class Cell:
    """One run: a row at one fold and seed."""

    row: str
    configs: list[str]  # the row's, and the overlays
    options: Options
    folder: Path

    @classmethod
    def plan(
        cls,
        row: Row,
        overlays: Sequence[str],
        options: Options,
        fold: int | None,
        seed: int,
        data_digest: str,
        out: Path,
    ) -> Self:
        """The folder's name depends on the settings and the data, so a changed cell is never taken as finished."""
        configs = [str(row.config), *overlays]
        layers = [layer for layer in map(read_config, configs) if not _only_logs(layer)]
        settings = json.dumps([*layers, options, data_digest], sort_keys=True, default=str)
        name = re.sub(r"\W+", "-", row.name).strip("-")[:40] + "-" + digest(settings)[:8]
        options = options | {"seed_everything": seed} | ({} if fold is None else {"data.fold": fold})
        return cls(
            row.name,
            configs,
            options,
            out / "runs" / name / (("" if fold is None else f"fold-{fold}-") + f"seed-{seed}"),
        )

    def arguments(self) -> list[str]:
        return [f"--{name}={v if isinstance(v, str) else json.dumps(v)}" for name, v in self.options.items()]


def _only_logs(config: Options) -> bool:
    return config.keys() == {"trainer"} and config["trainer"].keys() == {"logger"}


def parse_options(words: list[str]) -> Options:
    """From `--name value` and `--name=value`."""
    options, remaining = {}, iter(words)
    for word in remaining:
        name, has_value, value = word.partition("=")
        if not word.startswith("--") or not (has_value or (value := next(remaining, ""))):
            raise UserError(f"'{word}' is not an option with a value, such as --trainer.max_epochs 5.")
        options[name[2:].replace(".init_args.", ".")] = value
    return options
