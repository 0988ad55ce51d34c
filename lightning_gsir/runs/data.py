"""Opening the data that a run was tested on."""

from pathlib import Path
from typing import Any

from lightning_gsir.datasets.open import DEMO, OPENING_OPTIONS, open_with_options
from lightning_gsir.datasets.public.catalog import is_data_set_name
from lightning_gsir.errors import UserError
from lightning_gsir.runs.folder import Run
from lightning_gsir.schema import Corpus


def data_name(run: Run) -> str:
    path = _options(run)["path"]
    return "the demo kitchen" if path == DEMO else Path(path).name


def corpus_of(run: Run, moved_to: str | Path | None = None, opened: dict[str, Corpus] | None = None) -> Corpus:
    """With the run's own options. Runs that are given the same `opened` share a corpus where those agree."""
    options, opened = _options(run), {} if opened is None else opened
    if moved_to:
        options["path"] = moved_to
    elif not ((path := options["path"]) == DEMO or is_data_set_name(path) or Path(path).exists()):
        raise UserError(f"{path}: the run's data is no longer there. Say where it is with --data.path.")
    if (key := repr(options)) not in opened:
        opened[key] = open_with_options(options, without_lost=True)
    return opened[key]


def _options(run: Run) -> dict[str, Any]:
    data = run.config()["data"]["init_args"]
    return {name: data.get(name) for name in OPENING_OPTIONS}
