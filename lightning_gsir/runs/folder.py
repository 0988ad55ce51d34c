"""The files of a run."""

import csv
import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import yaml
from filelock import FileLock, Timeout

from lightning_gsir.console import is_first_process
from lightning_gsir.errors import UserError
from lightning_gsir.files import atomic, read_json, read_text, read_yaml, visible_files, write_text
from lightning_gsir.launchers import slurm_job

METRICS_FILE = "metrics.json"
PREDICTIONS_FILE = "predictions.jsonl"
BY_RECIPE_FILE = "by_recipe.json"
_NUMBERED = Path("runs")


def _job_mark() -> str:
    return f".slurm-job-{slurm_job()}"


@dataclass(frozen=True)
class Run:
    path: Path

    @classmethod
    def existing(cls, path: str | Path) -> Self:
        run = cls(Path(path).expanduser())
        if not (run.config_file.is_file() or run.best.is_file()):
            raise UserError(f"{path}: not a run, since it has no config.yaml. Give a folder that `lightning fit` made.")
        return run

    @classmethod
    def numbered(cls, parent: Path) -> Self:
        """A new folder under `parent`. Making it is what claims the number, so runs may start together."""
        parent.mkdir(parents=True, exist_ok=True)
        taken = [int(path.name) for path in parent.iterdir() if path.name.isdecimal()]
        numbers = itertools.count(max(taken, default=0) + 1)
        while True:
            try:
                (path := parent / str(next(numbers))).mkdir()
            except FileExistsError:
                continue
            return cls(path)

    @classmethod
    def begun_by_this_job(cls, name: str, config: Mapping[str, Any]) -> Self | None:
        """The numbered run with these settings that this SLURM job began before it was requeued."""
        runs = (cls(mark.parent) for mark in sorted((_NUMBERED / name).glob(f"*/{_job_mark()}")))
        return next((run for run in runs if run.config_file.is_file() and run.config() == config), None)

    @classmethod
    @contextmanager
    def claimed(cls, path: str | Path | None, name: str, resume: bool) -> Iterator[Self]:
        """The folder at `path`, or a new one under `runs/name`, for one training at a time. Left empty, it goes."""
        if not is_first_process():  # only the first writes
            yield cls(Path(path or _NUMBERED).expanduser())
            return
        run = cls(Path(path).expanduser()) if path else cls.numbered(_NUMBERED / name)
        if not (resume and run.config_file.is_file()) and (run.path.is_file() or visible_files(run.path, "**/*")):
            raise UserError(f"{run.path}: already in use. Choose another --run_dir, or go on with --resume true.")
        try:
            lock = FileLock(run.path / ".training").acquire(blocking=False)
        except Timeout:
            raise UserError(f"{run.path}: is still training in another process. Wait for that, or stop it.") from None
        try:
            with lock:
                yield run
        finally:
            with suppress(OSError):
                (run.path / ".training").unlink(missing_ok=True)
                run.path.rmdir()

    @property
    def config_file(self) -> Path:
        return self.path / "config.yaml"

    @property
    def best(self) -> Path:
        """The chosen weights, with all that is needed to predict."""
        return self.path / "checkpoints" / "best.ckpt"

    @property
    def last(self) -> Path:
        """The whole state of training after the last finished epoch."""
        return self.path / "checkpoints" / "last.ckpt"

    def checkpoint(self) -> Path:
        for path in (self.best, self.last):
            if path.is_file():
                return path
        raise UserError(f"{self.path}: has no checkpoint yet. Finish it with `lightning fit --resume true --run_dir`.")

    def config(self) -> dict[str, Any]:
        return read_yaml(self.config_file)

    def begin(self, config: Mapping[str, Any]) -> None:
        """A run that is taken up again loses its old scores, and the remains of a killed save."""
        for path in (self.path / METRICS_FILE, *self.path.rglob(".partial-*")):
            path.unlink(missing_ok=True)
        write_text(self.config_file, yaml.safe_dump(config, sort_keys=False, allow_unicode=True))
        if slurm_job():
            (self.path / _job_mark()).touch()

    @property
    def finished(self) -> bool:
        return (self.path / METRICS_FILE).is_file()  # written last

    def metrics(self) -> dict[str, Any]:
        return read_json(self.path / METRICS_FILE)

    def by_recipe(self) -> dict[str, Any]:
        """The `task`, its main `score`, and under `recipes` each test recipe's numerator and denominator of it.

        Since 0.5.0 also digests of the test's `answers`, and of the data that the model was `trained_on`.
        """
        return read_json(self.path / BY_RECIPE_FILE)

    def curves(self) -> list[dict[str, float]]:
        """A row for each epoch. A model that needs no training has none."""
        file = self.path / "metrics.csv"
        rows = csv.DictReader(read_text(file).splitlines()) if file.is_file() else ()
        return [
            {name: (int if name == "epoch" else float)(value) for name, value in row.items() if value} for row in rows
        ]

    def write_curves(self, rows: Sequence[Mapping[str, float]]) -> None:
        with atomic(self.path / "metrics.csv") as partial, partial.open("w", newline="") as file:
            writer = csv.DictWriter(file, list(dict.fromkeys(name for row in rows for name in row)))
            writer.writeheader()
            writer.writerows(rows)


def runs_under(folder: Path) -> list[Run]:
    """Those at any depth, with `2` before `10`. None if the folder is itself a run."""
    if Run(folder).config_file.is_file() and (Run(folder).finished or Run(folder).best.parent.is_dir()):
        return []
    found = (Run(file.parent) for file in folder.glob("*/**/config.yaml"))
    runs = (run for run in found if (run.path / BY_RECIPE_FILE).is_file() or (run.path / "metrics.csv").is_file())
    return sorted(runs, key=lambda run: re.sub(r"\d+", lambda number: number[0].zfill(20), str(run.path)))
