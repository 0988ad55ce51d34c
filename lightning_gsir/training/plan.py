"""The runs that an experiment calls for, and which of them are already there."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from lightning_gsir.datasets.open import OPENING_OPTIONS, PLACES, open_with_options
from lightning_gsir.datasets.speech.join import NO_SPEECH
from lightning_gsir.datasets.splits import content_digest, has_splits, official_folds
from lightning_gsir.errors import UserError, did_you_mean
from lightning_gsir.identity import content_identity, digest, file_identity
from lightning_gsir.options import options_of
from lightning_gsir.registry import METRICS, MODULES, TASKS
from lightning_gsir.runs.finished import flat_settings
from lightning_gsir.runs.folder import Run
from lightning_gsir.schema import Corpus
from lightning_gsir.training.configs import Config, class_name, given_data_options, read_config
from lightning_gsir.training.experiment import Experiment, Options, Row
from lightning_gsir.training.lightning_cli import Setup

_CELL_DEFAULTS = {"trainer.enable_checkpointing": False}  # a stopped cell starts again; saving each epoch costs more
_PLACES = [f"data.{name}" for name in (*PLACES, "cache")]
_INPUTS = ("init_from", "model.word_vectors")  # files beside the data on which a run depends


@dataclass
class Cell:
    """One run: a row at one fold and seed."""

    row: str
    configs: list[str]  # the row's, and the overlays
    options: Options
    given: set[str]  # the data options that must take effect
    folder: Path

    def arguments(self) -> list[str]:
        return [f"--{name}={v if isinstance(v, str) else json.dumps(v)}" for name, v in self.options.items()]

    def check(self) -> None:
        data = Setup([*map(read_config, self.configs)], self.arguments()).datamodule
        data.given = self.given
        data.require_effect()


def plan(experiment: Experiment, overlays: Sequence[str], typed: Options, out: Path) -> list[Cell]:
    rows, shared = [row for row in experiment.rows if row.config], experiment.options | typed
    takes = {row.name: {f"model.{name}" for name in options_of(_model(row))} for row in rows}
    known = set().union(*takes.values())
    for name in shared:
        if name.startswith("model.") and name not in known:
            raise UserError(f"No row's model has the option '{name}'. {did_you_mean(name, known)}")
    require_known_scores(experiment)
    _require_finders_and_generators(experiment)
    opened, cells = cache(_opened), []
    for row in rows:
        configs, options = [str(row.config), *overlays], _CELL_DEFAULTS | experiment.options | row.options | typed
        for name in shared.keys() - row.options.keys() - takes[row.name]:
            if name.startswith("model."):  # such as a width, in a table with a template
                del options[name]
        if row.options.get("data.speech") == NO_SPEECH:  # the table's transcripts are for its other rows
            options["data.speech"] = NO_SPEECH
        layers = [*map(read_config, configs)]
        settings = {name: value for layer in layers for name, value in flat_settings(layer).items()} | options
        corpus, content = opened(json.dumps({n[5:]: v for n, v in settings.items() if _is_for_the_reader(n)}))
        count = official_folds(corpus)
        if experiment.folds and not has_splits(corpus):
            count = int(options.setdefault("data.folds", experiment.folds))
        is_chosen = settings.get("data.fold") not in (None, "null")
        folds: Sequence[int | None] = range(count) if count and not is_chosen else [None]
        written = [] if experiment._is_packaged else options.keys() & {"data.encoder", "data.fps"}
        given = given_data_options(configs, [f"--{name}" for name in (*typed, *written)])
        if str(settings.get("data.blind")).lower() == "true":  # the table's encoder is for its other rows
            given -= {"encoder", "fps"}
        folder = out / "runs" / _folder_name(row, [_by_content(settings | options), content])
        if not folder.exists() and folder.parent.is_dir():
            _take_over(row, folder, layers, options, corpus)
        for fold in folds:
            for seed in experiment.seeds:
                own, name = {"seed_everything": seed}, f"seed-{seed}"
                if fold is not None:
                    own, name = own | {"data.fold": fold}, f"fold-{fold}-{name}"
                cells.append(Cell(row.name, configs, options | own, given, folder / name))
    return cells


def require_known_scores(experiment: Experiment, reported: set[str] | None = None) -> None:
    """A task that does not list its scores is checked only once its runs have `reported` them."""
    listed = [TASKS[_model(row).task].reports.split() for row in experiment.rows if row.config]
    known = {"loss", *METRICS, *(reported or ())}.union(*listed)
    known |= {"soda_c", "dense_cider", "dense_meteor"} if any(row.described_by for row in experiment.rows) else set()
    for name in [*experiment.scores, *(row.control for row in experiment.rows if row.control)]:
        if name not in known and (reported is not None or all(listed)):
            raise UserError(f"No row has the score or control '{name}'. {did_you_mean(name, known)}")


def _require_finders_and_generators(experiment: Experiment) -> None:
    tasks = {row.name: _model(row).task for row in experiment.rows if row.config}
    for row in experiment.rows:
        if row.described_by and (tasks.get(row.name), tasks[row.described_by]) != ("step_finding", "generation"):
            raise UserError(
                f"The row '{row.name}' has `described_by`, which is for a step finder and names a generator."
            )


def _model(row: Row) -> Any:
    name = row.options.get("model") or read_config(str(row.config)).get("model", {}).get("class_path", "")
    return MODULES[class_name(name, "model", may_import=True)]


def _is_for_the_reader(name: str) -> bool:
    return name.startswith("data.") and name.split(".")[1] in OPENING_OPTIONS


def _opened(settings: str) -> tuple[Corpus, str]:
    values = json.loads(settings)
    whole = values.get("reader_options") or {}
    single = {name.partition(".")[2]: value for name, value in values.items() if name.startswith("reader_options.")}
    own = (yaml.safe_load(whole) if isinstance(whole, str) else whole) or {}
    if not isinstance(own, dict):
        raise UserError("data.reader_options takes names with values, such as '{fps: 15}'.")
    corpus = open_with_options(values | {"reader_options": own | single})
    return corpus, content_digest(corpus.recipes)


def _by_content(settings: Options) -> Options:
    """What decides the scores: not where the data lies or what is logged, but what the other input files hold."""
    kept = {name: v for name, v in settings.items() if name not in _PLACES and not name.startswith("trainer.logger")}
    for name in filter(settings.get, _INPUTS):
        path = Path(settings[name]).expanduser()
        kept[name] = content_identity(path if path.is_file() else Run.existing(path).checkpoint())
    return kept


def _folder_name(row: Row, settings: list[Any]) -> str:
    """It depends on the settings and the data, so a changed row is never taken as finished."""
    name = re.sub(r"\W+", "-", row.name).strip("-")[:40]
    return f"{name}-{digest(json.dumps(settings, sort_keys=True, default=str))[:8]}"


def _take_over(row: Row, folder: Path, layers: list[Config], options: Options, corpus: Corpus) -> None:
    """Keep the runs of 0.3.0, which knew files by their place and dates, unless it could have got them wrong."""
    overlaid = any(_by_content(flat_settings(layer)) for layer in layers[1:])
    if overlaid or re.search("init_from|word_vectors|by_sentence", f"{layers} {options}"):
        return

    def stamp(file: str) -> str:
        return file_identity(Path(file)) if Path(file).is_file() else file

    records = [recipe.with_paths(stamp).record() for recipe in corpus.recipes]
    if corpus.format == "youcook2":  # its reader has since come to state the protocol in each recipe
        records = [{name: value for name, value in record.items() if name != "protocol"} for record in records]
    if (old := folder.with_name(_folder_name(row, [layers[0], options, digest(*records)]))).is_dir():
        old.rename(folder)
