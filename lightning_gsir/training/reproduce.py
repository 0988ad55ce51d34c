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
from lightning_gsir.launchers import end_with_parent, launch
from lightning_gsir.plugins import load_plugin, named_plugins
from lightning_gsir.reports.figures import write_figures
from lightning_gsir.reports.tables.formats import write_table
from lightning_gsir.reports.tables.table import Table, tabulate
from lightning_gsir.runs.finished import Finished
from lightning_gsir.runs.folder import Run
from lightning_gsir.runs.groups import Group
from lightning_gsir.training.cluster import requeuing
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
    if started := launch():
        raise UserError(f"`reproduce` starts its own processes. Give {started.launcher} one, with all the GPUs.")
    options = dict(options or {})
    devices = options.pop("trainer.devices", "auto")  # devices take a cell each, which scales better than DDP
    gpus = _chosen_gpus(devices, options.get("trainer.accelerator") == "cpu")
    jobs = jobs or (int(devices) if str(devices).isdecimal() else _jobs_that_fit(gpus, experiment.gpu_gigabytes))
    on_first_gpu = [f"--trainer.devices=[{gpu}]" for gpu in gpus[:1] if gpu != 0]  # for what this process runs
    cells = plan(experiment, overlays, options, out)
    pending = [cell for cell in cells if not Run(cell.folder).finished]
    for cell in {cell.row: cell for cell in pending}.values():
        cell.check()  # a mistake in the last row should not wait for hours
    note(f"{len(pending)} of {len(cells)} runs to do.")
    with requeuing():
        if jobs == 1 or len(pending) < 2:
            for cell in pending:
                _run(cell, on_first_gpu)
        else:
            _run_side_by_side(pending, min(jobs, len(pending)), tune, gpus=gpus)
        groups = _groups(experiment, cells, out, on_first_gpu)
    reported = {name for group in groups for run in group.runs for key in run.metrics for name in key.split("/")}
    require_known_scores(experiment, reported)
    against = next((group for group in groups if group.name == experiment.against), None)
    table = tabulate(experiment.title, groups, experiment.scores, against, split, experiment.published)
    write_table(table, out)
    write_figures(table, groups, split, out)
    return table


def _groups(experiment: Experiment, cells: list[Cell], out: Path, options: Sequence[str]) -> list[Group]:
    runs = {row.name: [Run(cell.folder) for cell in cells if cell.row == row.name] for row in experiment.rows}
    finders = {row.name: row.described_by for row in experiment.rows if row.described_by}
    describers = finders | {generator: generator for generator in finders.values()}
    runs |= {
        row: described(runs[generator], runs[row], out / "described", options) for row, generator in describers.items()
    }
    finished = {row: [*map(Finished, own)] for row, own in runs.items()}
    return [
        Group(row.name, finished[cells[0].row if row.control else row.name], row.control, row.published)
        for row in experiment.rows
    ]


def _chosen_gpus(devices: Any, on_cpu: bool) -> list[int]:
    """Those that `trainer.devices` names: `auto` or -1, a count, or a list such as `[2,3]` or `2,3`."""
    present, text = [] if on_cpu else list(range(torch.cuda.device_count())), str(devices).strip()
    if text in ("auto", "-1"):
        return present
    if text.isdecimal() and int(text) > 0:
        return present[: int(text)]
    named = [word.strip() for word in text.strip("[]").split(",") if word.strip()]
    if text.isdecimal() or not named or not set(named) <= set(map(str, present)):
        raise UserError(
            f"trainer.devices is {text}, and the GPUs to choose from are {present or 'none'}. "
            "Give a list of those, a number of devices, or auto."
        )
    return list(dict.fromkeys(map(int, named)))


def _jobs_that_fit(gpus: list[int], gigabytes: float | None) -> int:
    """A small model leaves its GPU waiting for the host, so several go on each, as far as there are cores."""
    if not (gpus and gigabytes):
        return max(1, len(gpus))
    memory = min(torch.cuda.get_device_properties(gpu).total_memory for gpu in gpus)
    return len(gpus) * max(1, min(int(memory / 1e9 / gigabytes), torch.get_num_threads() // len(gpus)))


def _run(cell: Cell, options: Sequence[str] = ()) -> None:
    fit_configs(cell.configs, [*cell.arguments(), *options], cell.folder, resume=True, given=cell.given)
    gc.collect()  # a trainer and its model refer to each other, so they would outlive several later runs


def _run_side_by_side(cells: list[Cell], jobs: int, tune: Callable[[], None] | None, gpus: list[int]) -> None:
    context = multiprocessing.get_context("spawn")
    slots = context.SimpleQueue()
    for slot in range(jobs):
        slots.put(slot)
    settings = slots, gpus, max(1, torch.get_num_threads() // jobs), [*named_plugins.values()], tune
    with ProcessPoolExecutor(jobs, context, _take_a_device, settings) as pool:
        try:
            list(pool.map(_run, cells))
        finally:
            pool.shutdown(cancel_futures=True)


def _take_a_device(
    slots: Any, gpus: list[int], threads: int, plugins: list[str], tune: Callable[[], None] | None
) -> None:
    end_with_parent()
    slot = slots.get()
    if gpus:
        gpu, visible = gpus[slot % len(gpus)], os.environ.get("CUDA_VISIBLE_DEVICES")
        os.environ["CUDA_VISIBLE_DEVICES"] = visible.split(",")[gpu] if visible else str(gpu)
    if tune:
        tune()
    torch.set_num_threads(threads)
    for plugin in plugins:
        load_plugin(plugin)
