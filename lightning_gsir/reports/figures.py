"""Curves and scores, drawn by matplotlib. Nothing here changes its settings for the rest of the program."""

import io
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from math import ceil
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from lightning_gsir.files import atomic, write_text
from lightning_gsir.reports.tables.table import Table
from lightning_gsir.runs.groups import Group
from lightning_gsir.runs.score_names import header

_WIDTH = 6.5  # inches: the text of a paper
_NAME_LETTERS = 48  # in a line
_COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"]  # Okabe and Ito's
_DASHES = ["-", "--", ":", "-."]
_GREY = "#888888"
_STYLE: Any = {
    "font.family": ["DejaVu Sans", "IPAexGothic"],  # a letter that the first lacks comes from the second
    "font.size": 8,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "text.parse_math": False,  # a `$` in a name stays a `$`
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
    "svg.fonttype": "none",  # text stays text
    "svg.hashsalt": "lightning-gsir",  # the same runs give the same file
}
_SPLITS = {"train": "Training", "val": "Validation", "test": "Test"}


def write_figures(table: Table, groups: Sequence[Group], split: str, folder: Path) -> dict[str, str]:
    """`scores` and `curves`, each as PDF and SVG. Returns the SVG by name, of those that have something to show."""
    trained = [group for group in groups if not group.control]
    looks = {group.name: _look(number) for number, group in enumerate(trained)}
    logged = dict.fromkeys(["train/loss", "val/loss", *(f"val/{group.runs[0].main}" for group in trained)])
    drawn: dict[str, str] = {}
    with _style():
        for name, figure in {"scores": _scores(table, split, looks), "curves": _curves(trained, [*logged])}.items():
            if figure:
                with atomic(folder / f"{name}.pdf") as partial:
                    figure.savefig(partial, metadata={"CreationDate": None})
                figure.set_layout_engine("none")  # it has been laid out
                write_text(folder / f"{name}.svg", drawn.setdefault(name, _svg(figure)))
            else:
                for suffix in ("pdf", "svg"):  # of an earlier table in this folder
                    (folder / f"{name}.{suffix}").unlink(missing_ok=True)
    return drawn


def curves_svg(group: Group) -> str | None:
    """Of all that was logged. None for a model that needs no training."""
    logged = sorted({name for run in group.runs for epoch in run.curves for name in epoch if "/" in name})
    with _style():
        return _svg(figure) if (figure := _curves([group], logged, legend=False)) else None


@contextmanager
def _style() -> Iterator[None]:
    with matplotlib.rc_context():
        import matplotlib_fontja  # noqa: F401 (importing it adds IPAexGothic, and makes it the default font)

        matplotlib.rcParams.update(_STYLE)
        yield


def _svg(figure: Figure) -> str:
    """Without the XML declaration, so that it can also stand in a page."""
    figure.savefig(text := io.StringIO(), format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))
    return text.getvalue()[text.getvalue().index("<svg") :]


def _look(number: int) -> dict[str, Any]:
    return {"color": _COLOURS[number % len(_COLOURS)], "linestyle": _DASHES[number // len(_COLOURS) % len(_DASHES)]}


def _wrapped(name: str) -> str:
    letters = _NAME_LETTERS if name.isascii() else _NAME_LETTERS * len(name) // len(name.encode("euc_jp", "replace"))
    return textwrap.fill("".join(filter(str.isprintable, " ".join(name.split()))), letters, max_lines=3)


def _scores(table: Table, split: str, looks: Mapping[str, dict[str, Any]]) -> Figure | None:
    """A line for each row: its runs and their mean, and beside them its difference with the interval."""
    score = table.main if table.main in table.scores else table.scores[0]
    if not (rows := [row for row in table.rows if score in row.mean]):
        return None
    names, paired = [_wrapped(row.name) for row in rows], any(row.difference for row in rows)
    height = 0.55 + len(rows) * (0.12 + 0.13 * max(name.count("\n") + 1 for name in names))
    figure = Figure((_WIDTH, height), layout="constrained")
    left, *right = figure.subplots(1, 1 + paired, sharey=True, squeeze=False)[0]
    for line, row in enumerate(rows):
        colour, values = _GREY if row.control else looks[row.name]["color"], row.values[score]
        left.barh(line, row.mean[score], height=0.6, color=colour, alpha=0.4, linewidth=0)
        if len(set(values)) > 1:
            left.plot(values, line + np.linspace(-0.15, 0.15, len(values)), "o", color=colour, markersize=2.5)
        if row.difference:
            right[0].plot(row.difference[1:], [line, line], "|-", color=colour, linewidth=1.2)
            right[0].plot(row.difference[0], line, "o", color=colour, markersize=4)
    left.set_yticks(range(len(rows)), names)
    left.set(xlabel=f"{_SPLITS[split]} {header(score)}", ylim=(len(rows) - 0.4, -0.6))
    for axes in right:
        axes.axvline(0, color=_GREY, linewidth=0.8)
        axes.set_xlabel(f"Δ {header(table.main or '')}, 95% interval")
        axes.spines["left"].set_visible(False)
    for axes in (left, *right):
        axes.tick_params(left=False)
    return figure


def _curves(groups: Sequence[Group], logged: Sequence[str], legend: bool = True) -> Figure | None:
    """A panel for each logged name that some run has."""
    lines = {name: [_lines(group, name) for group in groups] for name in logged}
    if not (lines := {name: own for name, own in lines.items() if any(own)}):
        return None
    shown = [number for number in range(len(groups)) if legend and any(own[number] for own in lines.values())]
    names = [_wrapped(groups[number].name) for number in shown]
    across, down = min(3, len(lines)), ceil(len(lines) / 3)
    legend_columns = 4 if all(len(name.encode()) <= 20 for name in names) else 2
    legend_height = ceil(len(names) / legend_columns) * 0.17 * max((name.count("\n") + 1 for name in names), default=0)
    figure = Figure((_WIDTH, 1.9 * down + legend_height), layout="constrained")
    for place, (name, of_groups) in enumerate(lines.items(), 1):
        axes, (split, _, score) = figure.add_subplot(down, across, place), name.partition("/")
        axes.set(title=f"{_SPLITS.get(split, split)} {header(score)}", xlabel="Epoch")
        axes.xaxis.set_major_locator(MaxNLocator(4, integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
        for number, runs in enumerate(of_groups):
            _draw_runs(axes, runs, _look(number))
    if names:
        handles = [Line2D([], [], **_look(number)) for number in shown]
        figure.legend(handles, names, loc="outside lower center", ncols=legend_columns, frameon=False)
    return figure


def _lines(group: Group, name: str) -> list[dict[float, float]]:
    each = ({epoch["epoch"]: epoch[name] for epoch in run.curves if name in epoch} for run in group.runs)
    return [values for values in each if values]


def _draw_runs(axes: Axes, runs: list[dict[float, float]], look: dict[str, Any]) -> None:
    """Each run faintly, and their mean. It ends with the shortest run, or else it would jump where one stopped."""
    for values in runs if len(runs) > 1 else ():
        axes.plot(*zip(*values.items(), strict=True), marker="." * (len(values) == 1), alpha=0.3, lw=0.6, **look)
    if epochs := [epoch for epoch in (runs[0] if runs else ()) if all(epoch in values for values in runs)]:
        means = np.mean([[values[epoch] for epoch in epochs] for values in runs], axis=0)
        axes.plot(epochs, means, marker="o" * (len(epochs) <= 10), markersize=3, linewidth=1.4, **look)
