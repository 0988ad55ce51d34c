"""Running an experiment's cells, one after another or side by side."""

import gc
import multiprocessing
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any

import torch

from lightning_gsir.console import note
from lightning_gsir.datasets.open import DEMO, open_corpus
from lightning_gsir.datasets.splits import has_splits
from lightning_gsir.errors import UserError, did_you_mean
from lightning_gsir.identity import digest, file_identity
from lightning_gsir.options import options_of
from lightning_gsir.plugins import load_plugin, named_plugins
from lightning_gsir.registry import MODULES
from lightning_gsir.runs.folder import Run
from lightning_gsir.training.commands import fit_configs
from lightning_gsir.training.configs import class_name, read_config
from lightning_gsir.training.experiment import Cell, Experiment, Options, Row
from lightning_gsir.training.lightning_cli import Setup
from lightning_gsir.training.table import Table, tabulate

_CELL_DEFAULTS = {"trainer.enable_checkpointing": False}  # a stopped cell starts again; saving each epoch costs more


def reproduce(
    experiment: Experiment,
    out: Path,
    options: Options | None = None,
    jobs: int | None = None,
    split: str = "test",
    overlays: Sequence[str] = (),
    tune: Callable[[], None] | None = None,
) -> Table:
    """Run the cells that are not finished, and write the table. `overlays` and `options` apply to every row.

    Each process that is started here first calls `tune`.
    """
    options = dict(options or {})
    devices = options.pop("trainer.devices", "auto")  # devices take a cell each, which scales better than DDP
    jobs = jobs or (int(devices) if str(devices).isdecimal() else _jobs_that_fit(experiment.gpu_gigabytes))
    cells = _plan(experiment, overlays, options, out)
    pending = [cell for cell in cells if not Run(cell.folder).finished]
    for cell in {cell.row: cell for cell in pending}.values():
        Setup(
            [*map(read_config, cell.configs)], cell.arguments()
        )  # a misspelling in the last row should not wait for hours
    note(f"{len(pending)} of {len(cells)} runs to do.")
    if pending and jobs > torch.cuda.device_count() > 0:
        _run(pending.pop(0))  # alone, or else every run on a GPU would extract the same features
        torch.cuda.empty_cache()
    if jobs == 1 or len(pending) < 2:
        for cell in pending:
            _run(cell)
    else:
        _run_side_by_side(pending, min(jobs, len(pending)), tune)
    table = tabulate(experiment, cells, split)
    table.write(out)
    return table


def _jobs_that_fit(gigabytes: float | None) -> int:
    """A small model leaves its GPU waiting for the host, so several go on each, as far as there are cores."""
    gpus = torch.cuda.device_count()
    if not (gpus and gigabytes):
        return max(1, gpus)
    memory = min(torch.cuda.get_device_properties(gpu).total_memory for gpu in range(gpus))
    return gpus * max(1, min(int(memory / 1e9 / gigabytes), torch.get_num_threads() // gpus))


def _plan(experiment: Experiment, overlays: Sequence[str], given: Options, out: Path) -> list[Cell]:
    rows = [row for row in experiment.rows if row.config]
    shared = experiment.options | given
    takes = {row.name: _model_options(row) for row in rows}
    known = set().union(*takes.values())
    for name in shared:
        if name.startswith("model.") and name not in known:
            raise UserError(f"No row's model has the option '{name}'. {did_you_mean(name, known)}")
    describe = cache(_describe_data)
    cells = []
    for row in rows:
        options = _CELL_DEFAULTS | experiment.options | row.options | given
        for name in shared.keys() - row.options.keys() - takes[row.name]:
            if name.startswith("model."):  # such as a width, in a table with a template
                del options[name]
        layers = (read_config(name).get("data", {}).get("init_args", {}) for name in (str(row.config), *overlays))
        data = {name: value for layer in layers for name, value in layer.items()}
        source = (
            options.get(f"data.{name}", data.get(name)) for name in ("path", "features", "durations", "skip_missing")
        )
        data_digest, keeps_splits = describe(*source)
        folds: list[int | None] = [None]
        if experiment.folds and not keeps_splits:
            folds = list(range(int(options.setdefault("data.folds", experiment.folds))))
        cells += [
            Cell.plan(row, overlays, options, fold, seed, data_digest, out)
            for fold in folds
            for seed in experiment.seeds
        ]
    return cells


def _model_options(row: Row) -> set[str]:
    name = row.options.get("model") or read_config(str(row.config)).get("model", {}).get("class_path", "")
    return {f"model.{parameter}" for parameter in options_of(MODULES[class_name(name, "model", may_import=True)])}


def _describe_data(
    path: str | None, features: str | None, durations: str | None, skip_missing: Any
) -> tuple[str, bool]:
    """A digest of the records and of their files' sizes and times, and whether the corpus has splits of its own."""
    corpus = open_corpus(path or DEMO, features, durations, str(skip_missing).lower() == "true")

    def stamp(file: str) -> str:
        return file_identity(Path(file)) if Path(file).is_file() else file

    return digest(*(recipe.with_paths(stamp).record() for recipe in corpus.recipes)), has_splits(corpus)


def _run(cell: Cell) -> None:
    fit_configs(cell.configs, cell.arguments(), cell.folder, resume=True)
    gc.collect()  # a trainer and its model refer to each other, so they would outlive several later runs


def _run_side_by_side(cells: list[Cell], jobs: int, tune: Callable[[], None] | None) -> None:
    context = multiprocessing.get_context("spawn")
    slots = context.SimpleQueue()
    for slot in range(jobs):
        slots.put(slot)
    settings = (
        slots,
        torch.cuda.device_count(),
        max(1, torch.get_num_threads() // jobs),
        [*named_plugins.values()],
        tune,
    )
    with ProcessPoolExecutor(jobs, context, _take_a_device, settings) as pool:
        try:
            list(pool.map(_run, cells))
        finally:
            pool.shutdown(cancel_futures=True)


def _take_a_device(slots: Any, gpus: int, threads: int, plugins: list[str], tune: Callable[[], None] | None) -> None:
    if tune:
        tune()
    slot = slots.get()
    if gpus:
        visible = os.environ.get("CUDA_VISIBLE_DEVICES", ",".join(map(str, range(gpus))))
        os.environ["CUDA_VISIBLE_DEVICES"] = visible.split(",")[slot % gpus]
    torch.set_num_threads(threads)
    for plugin in plugins:
        load_plugin(plugin)
