"""An experiment's finished runs as one table, in Markdown, CSV and LaTeX."""

import csv
import io
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, stdev

import numpy as np

from lightning_gsir.files import write_text
from lightning_gsir.metrics.bootstrap import paired_interval
from lightning_gsir.runs.folder import Run
from lightning_gsir.runs.scores import caption
from lightning_gsir.training.experiment import Experiment, Row
from lightning_gsir.training.plan import Cell, require_known_scores

_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "±": r"$\pm$", "–": "--"}
_LATEX |= {sign: f"${sign}$" for sign in "<>|"} | {sign: "\\" + sign for sign in "&%$#_{}"}
_LATEX |= {sign: f"{{{sign}}}" for sign in "[]*"}  # after a row's `\\`, these would be read as its arguments


@dataclass
class Summary:
    """One row, over its folds and seeds."""

    name: str
    runs: int
    mean: dict[str, float]
    deviation: dict[str, float]  # the sample standard deviation; absent for a single run
    published: dict[str, float]
    difference: tuple[float, float, float] | None  # from the chosen row: the estimate, and its 95% interval
    seconds: float | None  # of training, for one run


@dataclass
class Table:
    title: str
    remarks: str
    scores: list[str]
    rows: list[Summary]

    def grid(self) -> list[list[str]]:
        """The header and the rows as text, without the columns that would be empty."""
        columns = {"": [row.name for row in self.rows]}
        for score in self.scores:
            columns[score] = [_number(row.mean.get(score), row.deviation.get(score)) for row in self.rows]
        columns["difference"] = [
            "{:+.1f} ({:+.1f} to {:+.1f})".format(*row.difference) if row.difference else "–" for row in self.rows
        ]
        columns["seconds"] = [f"{row.seconds:.0f}" if row.seconds else "–" for row in self.rows]
        for score in self.scores:
            columns[f"published {score}"] = [
                f"{row.published[score]:g}" if score in row.published else "–" for row in self.rows
            ]
        filled = [[name, *values] for name, values in columns.items() if name in self.scores or set(values) != {"–"}]
        return [list(line) for line in zip(*filled, strict=True)]

    def write(self, folder: Path) -> None:
        for suffix, text in (("md", self.markdown()), ("csv", self.csv()), ("tex", self.latex())):
            write_text(folder / f"table.{suffix}", text)

    def markdown(self) -> str:
        header, *rows = ([_as_markdown(cell) for cell in line] for line in self.grid())
        lines = (f"| {' | '.join(line)} |\n" for line in (header, ["---"] + ["---:"] * (len(header) - 1), *rows))
        return f"{_as_markdown(self.title)}\n\n{''.join(lines)}\n{_as_markdown(self.remarks)}\n"

    def latex(self) -> str:
        header, *rows = (" & ".join(map(_as_latex, line)) + " \\\\\n" for line in self.grid())
        return (
            f"\\begin{{table}}\n\\centering\n\\begin{{tabular}}{{l{'r' * (len(self.grid()[0]) - 1)}}}\n"
            f"\\hline\n{header}\\hline\n{''.join(rows)}\\hline\n\\end{{tabular}}\n"
            f"\\caption{{{_as_latex(f'{self.title}. {self.remarks}')}}}\n\\end{{table}}\n"
        )

    def csv(self) -> str:
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        of_scores = [f"{score}{part}" for score in self.scores for part in ("", "_deviation", "_published")]
        writer.writerow(
            ["row", "runs", *of_scores, "difference", "difference_low", "difference_high", "seconds", "remarks"]
        )
        for row in self.rows:
            values = [part.get(score) for score in self.scores for part in (row.mean, row.deviation, row.published)]
            name = re.sub(r"^(?=\s*[=+\-@])", "'", row.name)  # a spreadsheet would take it for a formula
            writer.writerow(
                [name, row.runs, *values, *(row.difference or [None] * 3), row.seconds, self.remarks.split(".")[0]]
            )
        return text.getvalue()


def tabulate(experiment: Experiment, cells: list[Cell], split: str) -> Table:
    runs = defaultdict(list)
    for cell in cells:
        runs[cell.row].append(Run(cell.folder))
    reported = {name for cell in cells for key in Run(cell.folder).metrics() for name in key.split("/")}
    require_known_scores(experiment, reported)
    first = runs[cells[0].row]
    main, baseline = _by_recipe(runs[experiment.against]) if experiment.against and split == "test" else (None, {})

    def summarise(row: Row) -> Summary:
        own = first if row.control else runs[row.name]
        prefix = f"{split}/{row.control}/" if row.control else f"{split}/"
        metrics = [run.metrics() for run in own]
        values = {
            s: [m[prefix + s] for m in metrics] for s in experiment.scores if all(prefix + s in m for m in metrics)
        }
        its_main, by_recipe = _by_recipe(own)
        compared = its_main == main and not row.control and row.name != experiment.against
        return Summary(
            name=row.name,
            runs=len(own),
            mean={score: fmean(scores) for score, scores in values.items()},
            deviation={score: stdev(scores) for score, scores in values.items() if len(scores) > 1},
            published=row.published,
            difference=paired_interval(by_recipe, baseline) if compared else None,
            seconds=None if row.control else fmean(sum(epoch["seconds"] for epoch in run.curves()) for run in own),
        )

    rows = [summarise(row) for row in experiment.rows]
    spread = f"mean ± deviation of {len(first)} runs" if len(first) > 1 else "one run"
    remarks = f"{caption(first[0].metrics())}: {split} recipes, {spread}."
    if any(row.difference for row in rows):
        remarks += f" The difference is in {main}, from '{experiment.against}', with its 95% paired bootstrap interval."
    if any(row.published for row in rows):
        remarks += f" Published figures: {experiment.published}."
    return Table(experiment.title, remarks, experiment.scores, rows)


def _by_recipe(runs: list[Run]) -> tuple[str, dict[str, list[float]]]:
    """The main score's name, and each recipe's part in it, summed over the seeds."""
    files = [run.by_recipe() for run in runs]
    totals: dict[str, list[float]] = {}
    for file in files:
        for name, parts in file["recipes"].items():
            totals[name] = np.add(totals.get(name, 0), parts).tolist()
    return files[0]["score"], totals


def _number(mean: float | None, deviation: float | None) -> str:
    return "–" if mean is None else f"{mean:.1f}" + (f" ± {deviation:.1f}" if deviation else "")


def _as_markdown(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>|&#$~]|(?<!\w)_|_(?!\w)", r"\\\g<0>", " ".join(text.split()))


def _as_latex(text: str) -> str:
    return "".join(_LATEX.get(sign, sign) for sign in " ".join(text.split()))
