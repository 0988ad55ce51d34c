"""An experiment file: the rows of a table, with their folds and seeds."""

from pathlib import Path
from typing import Any, Self

from pydantic import Field, model_validator

from lightning_gsir.errors import UserError, did_you_mean
from lightning_gsir.files import read_yaml
from lightning_gsir.schema import Record, validated
from lightning_gsir.training.configs import find, is_packaged

Options = dict[str, Any]
"""LightningCLI's options without their dashes, such as `{"model.before": False}`."""


class Row(Record):
    name: str
    config: str | None = None
    options: Options = {}
    control: str | None = None  # in place of a config: a control that the first trained row's scorer reports
    described_by: str | None = None  # for a step finder: the generator's row that is scored on its steps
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
    folds: int | None = Field(None, ge=2)  # only for a corpus without splits; official folds are all run
    against: str | None = None  # the row that the bootstrap intervals compare with
    gpu_gigabytes: float | None = Field(None, gt=0)  # the most that a run takes; if given, runs share a GPU
    published: str = "the paper"  # whose the published figures are, and on what data
    _is_packaged: bool = False  # then its options are only defaults

    @model_validator(mode="after")
    def _rows_are_named(self) -> Self:
        trained = [row.name for row in self.rows if row.config]
        if not trained or len({row.name for row in self.rows}) < len(self.rows):
            raise ValueError("give each row a name of its own, and at least one of them a `config`")
        for field, name in [("against", self.against), *(("described_by", row.described_by) for row in self.rows)]:
            if name is not None and name not in trained:
                raise ValueError(f"`{field}` names no trained row. {did_you_mean(name, trained)}")
        return self

    @classmethod
    def read(cls, name: str | Path) -> Self:
        path = find(name, "recipes")
        experiment = validated(cls, read_yaml(path), str(path))
        experiment._is_packaged = is_packaged(path, "recipes")
        for row in experiment.rows:
            if row.config and (beside := path.parent / row.config).is_file():
                row.config = str(beside)
        return experiment


def parse_options(words: list[str]) -> Options:
    """From `--name value` and `--name=value`."""
    options, remaining = {}, iter(words)
    for word in remaining:
        name, has_value, value = word.partition("=")
        if not word.startswith("--") or not (has_value or (value := next(remaining, ""))):
            raise UserError(f"'{word}' is not an option with a value, such as --trainer.max_epochs 5.")
        options[name[2:].replace(".init_args.", ".")] = value
    return options
