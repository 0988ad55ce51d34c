"""One page about a run: its scores, its curves, and every test prediction."""

from pathlib import Path

from lightning_gsir.reports.examples import examples_of
from lightning_gsir.reports.figures import curves_svg
from lightning_gsir.reports.page import write_page
from lightning_gsir.runs.data import corpus_of, data_name
from lightning_gsir.runs.finished import Finished
from lightning_gsir.runs.folder import Run
from lightning_gsir.runs.groups import Group
from lightning_gsir.runs.scores import as_rows, caption


def write_run_page(run: Run, out: Path, data_path: str | None = None) -> None:
    """`data_path` says where the run's data set is now, if it has moved."""
    finished, corpus = Finished(run), corpus_of(run, data_path)
    header, scores = as_rows(finished.metrics)
    write_page(
        out,
        "run.html",
        title="Run " + "/".join(run.path.resolve().parts[-2:]),
        model=finished.settings["model.class_path"],
        data=data_name(run),
        synthetic=finished.metrics.get("synthetic"),
        started_from=finished.settings.get("init_from"),
        caption=caption(finished.metrics),
        header=header,
        scores=scores,
        curves=curves_svg(Group("", [finished])),
        examples=examples_of(run, corpus),
    )
