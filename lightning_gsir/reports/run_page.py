"""One page about a run: its scores, its curves, and every test prediction."""

from dataclasses import dataclass
from pathlib import Path

from lightning_gsir.datasets.open import DEMO, open_corpus
from lightning_gsir.errors import UserError
from lightning_gsir.reports.examples import examples_of
from lightning_gsir.reports.page import write_page
from lightning_gsir.runs.folder import Run
from lightning_gsir.runs.scores import as_rows, caption


@dataclass
class Curve:
    name: str
    low: float
    high: float
    last_epoch: int
    points: list[tuple[float, float]]  # scaled to the unit square


def write_run_page(run: Run, out: Path, data_path: str | None = None) -> None:
    """`data_path` says where the run's data set is now, if it has moved."""
    if not run.finished:
        raise UserError(f"{run.path} has no scores yet. Finish it with `lightning fit --resume true --run_dir`.")
    config, metrics = run.config(), run.metrics()
    data = config["data"]["init_args"]
    path = data_path or data["path"]
    if not (data_path or path == DEMO or Path(path).exists()):
        raise UserError(f"{path}: the run's data is no longer there. Say where it is with --data.path.")
    named = {name: data[name] for name in ("features", "durations") if data[name] and Path(data[name]).exists()}
    corpus = open_corpus(path, skip_missing=data["skip_missing"], **named, **data.get("reader_options") or {})
    header, scores = as_rows(metrics)
    write_page(
        out,
        "run.html",
        title="Run " + "/".join(run.path.resolve().parts[-2:]),
        model=config["model"]["class_path"],
        data="the demo kitchen" if path == DEMO else corpus.path.name,
        synthetic=metrics.get("synthetic"),
        started_from=config.get("init_from"),
        caption=caption(metrics),
        header=header,
        scores=scores,
        curves=_curves(run.curves()),
        examples=examples_of(run, corpus),
    )


def _curves(epochs: list[dict[str, float]]) -> list[Curve]:
    curves = []
    for name in sorted({name for epoch in epochs for name in epoch if "/" in name}):
        values = {epoch["epoch"]: epoch[name] for epoch in epochs if name in epoch}
        low, high, last = min(values.values()), max(values.values()), max(values)
        points = [(epoch / (last or 1), (value - low) / (high - low or 1)) for epoch, value in values.items()]
        curves.append(Curve(name, low, high, int(last), points))
    return curves
