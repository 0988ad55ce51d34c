"""Running an experiment's cells, one after another or side by side."""

import gc
import multiprocessing
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import torch

from lightning_gsir.console import note
from lightning_gsir.errors import UserError
from lightning_gsir.plugins import load_plugin, named_plugins
from lightning_gsir.reports.figures import write_figures
from lightning_gsir.reports.tables.formats import write_table
from lightning_gsir.reports.tables.table import Table, tabulate
from lightning_gsir.runs.finished import Finished
from lightning_gsir.runs.folder import Run
from lightning_gsir.runs.groups import Group
from lightning_gsir.training.commands import fit_configs
from lightning_gsir.training.described import described
from lightning_gsir.training.experiment import Experiment, Options
from lightning_gsir.training.plan import Cell, plan, require_known_scores


def reproduce(
    experiment: Experiment,
    out: Path,
    options: Options | None = None,
    jobs: int | None = None,
    split: str = "test",
    overlays: Sequence[str] = (),
    tune: Callable[[], None] | None = None,
) -> Table:
    """Run the cells that are not finished, and write the table and its figures.

    `overlays` and `options` apply to every row. Each process that is started here first calls `tune`.
    """
    if split != "test" and any(row.described_by for row in experiment.rows):
        raise UserError("Runs keep the steps that they found in test recipes only. Leave out --split.")
    options = dict(options or {})
    devices = options.pop("trainer.devices", "auto")  # devices take a cell each, which scales better than DDP
    jobs = jobs or (int(devices) if str(devices).isdecimal() else _jobs_that_fit(experiment.gpu_gigabytes))
    cells = plan(experiment, overlays, options, out)
    pending = [cell for cell in cells if not Run(cell.folder).finished]
    for cell in {cell.row: cell for cell in pending}.values():
        cell.check()  # a mistake in the last row should not wait for hours
    note(f"{len(pending)} of {len(cells)} runs to do.")
    if pending and jobs > torch.cuda.device_count() > 0:
        _run(pending.pop(0))  # alone, or else every run on a GPU would extract the same features
        torch.cuda.empty_cache()
    if jobs == 1 or len(pending) < 2:
        for cell in pending:
            _run(cell)
    else:
        _run_side_by_side(pending, min(jobs, len(pending)), tune)
    groups = _groups(experiment, cells, out)
    reported = {name for group in groups for run in group.runs for key in run.metrics for name in key.split("/")}
    require_known_scores(experiment, reported)
    against = next((group for group in groups if group.name == experiment.against), None)
    table = tabulate(experiment.title, groups, experiment.scores, against, split, experiment.published)
    write_table(table, out)
    write_figures(table, groups, split, out)
    return table


def _groups(experiment: Experiment, cells: list[Cell], out: Path) -> list[Group]:
    runs = {row.name: [Run(cell.folder) for cell in cells if cell.row == row.name] for row in experiment.rows}
    finders = {row.name: row.described_by for row in experiment.rows if row.described_by}
    describers = finders | {generator: generator for generator in finders.values()}
    runs |= {row: described(runs[generator], runs[row], out / "described") for row, generator in describers.items()}
    finished = {row: [*map(Finished, own)] for row, own in runs.items()}
    return [
        Group(row.name, finished[cells[0].row if row.control else row.name], row.control, row.published)
        for row in experiment.rows
    ]


def _jobs_that_fit(gigabytes: float | None) -> int:
    """A small model leaves its GPU waiting for the host, so several go on each, as far as there are cores."""
    gpus = torch.cuda.device_count()
    if not (gpus and gigabytes):
        return max(1, gpus)
    memory = min(torch.cuda.get_device_properties(gpu).total_memory for gpu in range(gpus))
    return gpus * max(1, min(int(memory / 1e9 / gigabytes), torch.get_num_threads() // gpus))


def _run(cell: Cell) -> None:
    fit_configs(cell.configs, cell.arguments(), cell.folder, resume=True, given=cell.given)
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
