"""`lightning doctor`."""

import argparse
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from time import monotonic
from typing import Any

from lightning_gsir.cli.process import import_lightning
from lightning_gsir.cli.result import Result, table
from lightning_gsir.doctor.rows import Row
from lightning_gsir.errors import UserError
from lightning_gsir.plugins import load_plugin

_MINUTES = 4.8
_HEADER = "config", "run", "loss off", "gradient off", "learnt", "score", "CPU's", "ms an update", "s", "result"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--check", nargs="*", metavar="CONFIG", help="run these configs, or all, and compare them with the CPU")
    add("--device", choices=["cpu", "cuda", "mps"], help="where to check them (default: where `fit` would run)")
    add("--fast", action=argparse.BooleanOptionalAction, help="check the fast path too (default: on CUDA)")
    add("--minutes", type=float, help=f"what is not finished by then has failed (default: {_MINUTES})")


def run(args: argparse.Namespace) -> Result:
    started = monotonic()
    for name in "device", "fast", "minutes":
        if args.check is None and getattr(args, name) is not None:
            raise UserError(f"--{name} has no effect without --check.")
    if not 0 < (minutes := _MINUTES if args.minutes is None else args.minutes) <= 1440:
        raise UserError("--minutes must be more than 0, and at most 1,440.")
    import torch

    from lightning_gsir.doctor.machine import facts
    from lightning_gsir.nn.devices import best_device

    machine = facts()
    view: list[Any] = [f"{name:16}{fact}" for name, fact in machine.items()]
    if args.check is None:
        return Result({"machine": machine}, [*view, "\nTo try every config on this machine, add --check."])

    device = torch.device(args.device) if args.device else best_device()
    if not getattr(torch, device.type).is_available():
        raise UserError(f"torch finds no {device.type} device here. `lightning doctor` shows what it finds.")
    import_lightning()
    from lightning_gsir.doctor.check import check, model_configs

    fast, seconds = device.type == "cuda" if args.fast is None else args.fast, 60 * minutes - (monotonic() - started)
    rows = check(args.check or model_configs(), device, fast, seconds, partial(_prepare_worker, args.plugin))
    counts, seconds = Counter(row.result for row in rows), monotonic() - started
    view += [table(None, _HEADER, map(_cells, rows))]
    view += [f"{row.config}, {_run_name(row)}: {row.reason}" for row in rows if row.reason]
    view += [
        f"{counts['passed']} passed, {counts['failed']} failed and {counts['skipped']} skipped, in {seconds:.0f} s."
    ]
    passed = not counts["failed"]
    value = {"machine": machine, "rows": [*map(_record, rows)], "seconds": seconds, "passed": passed}
    return Result(value, view, exit_code=0 if passed else 1)


def _prepare_worker(plugins: Sequence[str]) -> None:
    import_lightning()
    for path in plugins:
        load_plugin(path)


def _run_name(row: Row) -> str:
    return f"{row.device} {row.precision}" + " fast" * row.fast


def _cells(row: Row) -> list[Any]:
    def shown(figure: float | None, style: str) -> str:
        return "" if figure is None else format(figure, style)

    errors = shown(row.loss_error, ".0e"), shown(row.gradient_error, ".0e")
    score = f"{row.score_name or ''} {shown(row.score, '.1f')}", shown(row.reference_score, ".1f")
    times = shown(row.update_milliseconds, ".1f"), shown(row.seconds, ".1f")
    return [row.config, _run_name(row), *errors, shown(row.learnt, ".0%"), *score, *times, row.result]


def _record(row: Row) -> dict[str, Any]:
    """JSON has no NaN."""
    return {n: None if isinstance(v, float) and not math.isfinite(v) else v for n, v in asdict(row).items()}
