"""Checking one config: a trial for each variant, compared with the reference's."""

import re
import traceback
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import mkdtemp
from time import perf_counter

from lightning_gsir.doctor.rows import REFERENCE, Row, Variant, faults
from lightning_gsir.doctor.trial import compared, run_trial
from lightning_gsir.errors import UserError

_PACKAGE = Path(__file__).parent.parent


def check_config(name: str, variants: Sequence[Variant], kitchen: Path) -> Iterator[Row]:
    """A row for each variant, of which the first is the reference. Whatever goes wrong becomes a row's reason."""
    reference = None
    for variant in variants:
        row, started = Row(name, *variant), perf_counter()
        try:
            trial = run_trial(name, variant, kitchen, Path(mkdtemp(dir=kitchen.parent)), reference)
            reference = reference or trial
            row = replace(row, **compared(trial, reference), seconds=perf_counter() - started)
            if found := faults(row):
                row.result, row.reason = "failed", " ".join(found)
        except Exception as error:
            if missing := re.search(r"model '(.+?)' is not cached", str(error)):
                row.result, row.reason = "skipped", f"{missing[1]} is not cached."
            else:
                row.result, row.reason = "failed", _described(error)
        yield row
        if variant == REFERENCE and reference is None:
            return


def _described(error: Exception) -> str:
    message = " ".join(str(error).split())[:400]
    if isinstance(error, UserError):
        return message
    last = [f for f in traceback.extract_tb(error.__traceback__) if Path(f.filename).is_relative_to(_PACKAGE)][-1]
    return f"{type(error).__name__} at {Path(last.filename).relative_to(_PACKAGE).as_posix()}:{last.lineno}: {message}"
