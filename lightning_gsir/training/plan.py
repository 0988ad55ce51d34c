"""The runs that an experiment calls for, and which of them are already there."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from lightning_gsir.datasets.open import DEMO, open_corpus
from lightning_gsir.datasets.splits import content_digest, has_splits
from lightning_gsir.errors import UserError, did_you_mean
from lightning_gsir.identity import content_identity, digest, file_identity
from lightning_gsir.options import options_of
from lightning_gsir.registry import METRICS, MODULES, TASKS
from lightning_gsir.runs.folder import Run
from lightning_gsir.schema import Corpus
from lightning_gsir.training.configs import Config, class_name, given_data_options, read_config
from lightning_gsir.training.experiment import Experiment, Options, Row
from lightning_gsir.training.lightning_cli import Setup

_CELL_DEFAULTS = {"trainer.enable_checkpointing": False}  # a stopped cell starts again; saving each epoch costs more
_PLACES = ("data.path", "data.features", "data.durations", "data.cache")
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
    opened, cells = cache(_opened), []
    for row in rows:
        configs, options = [str(row.config), *overlays], _CELL_DEFAULTS | experiment.options | row.options | typed
        for name in shared.keys() - row.options.keys() - takes[row.name]:
            if name.startswith("model."):  # such as a width, in a table with a template
                del options[name]
        layers = [*map(read_config, configs)]
        settings = {name: value for layer in layers for name, value in _flat(layer).items()} | options
        corpus, content = opened(json.dumps({n[5:]: v for n, v in settings.items() if _is_for_the_reader(n)}))
        folds: list[int | None] = [None]
        if experiment.folds and not has_splits(corpus):
            folds = list(range(int(options.setdefault("data.folds", experiment.folds))))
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
    for name in [*experiment.scores, *(row.control for row in experiment.rows if row.control)]:
        if name not in known and (reported is not None or all(listed)):
            raise UserError(f"No row has the score or control '{name}'. {did_you_mean(name, known)}")


def _model(row: Row) -> Any:
    name = row.options.get("model") or read_config(str(row.config)).get("model", {}).get("class_path", "")
    return MODULES[class_name(name, "model", may_import=True)]


def _flat(config: Config) -> Options:
    """Under the names of the options, such as `data.batch_size`."""
    flat = {name: value for name, value in config.items() if not isinstance(value, dict)}
    for section in config.keys() - flat.keys():
        values = dict(config[section])
        flat |= {f"{section}.{name}": value for name, value in (values.pop("init_args", {}) | values).items()}
    return flat


def _is_for_the_reader(name: str) -> bool:
    return name.startswith((*_PLACES[:3], "data.skip_missing", "data.reader_options"))


def _opened(settings: str) -> tuple[Corpus, str]:
    values = json.loads(settings)
    skip_missing = str(values.pop("skip_missing", None)).lower() == "true"
    whole = values.pop("reader_options", None) or {}
    options = {name.removeprefix("reader_options."): value for name, value in values.items()}
    options |= json.loads(whole) if isinstance(whole, str) else whole
    corpus = open_corpus(options.pop("path", DEMO), skip_missing=skip_missing, **options)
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
    overlaid = any(_by_content(_flat(layer)) for layer in layers[1:])
    if overlaid or re.search("init_from|word_vectors|by_sentence", f"{layers} {options}"):
        return

    def stamp(file: str) -> str:
        return file_identity(Path(file)) if Path(file).is_file() else file

    records = [recipe.with_paths(stamp).record() for recipe in corpus.recipes]
    if corpus.format == "youcook2":  # its reader has since come to state the protocol in each recipe
        records = [{name: value for name, value in record.items() if name != "protocol"} for record in records]
    if (old := folder.with_name(_folder_name(row, [layers[0], options, digest(*records)]))).is_dir():
        old.rename(folder)
