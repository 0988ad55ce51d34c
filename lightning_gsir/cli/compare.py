"""`lightning compare`."""

import argparse
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from lightning_gsir.cli.result import Result, table

if TYPE_CHECKING:
    from lightning_gsir.reports.tables.table import Table

_WIDE = 120  # characters


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("runs", nargs="+", metavar="RUN", help="finished runs, or folders that hold some")
    add("--out", type=Path, required=True, help="the folder for the tables, the figures and index.html")
    add("--against", metavar="ROW", help="the row that differences are from: its name or a run (default: the first)")
    add("--names", nargs="+", default=[], metavar="NAME", help="one for each row, in order")
    add("--scores", nargs="+", default=[], metavar="SCORE", help="the table's columns, such as r1 medr")
    add("--title", help="for the caption and the page")
    add("--split", choices=["val", "test"], default="test", help="`val` shows only what may guide a choice")
    add("--examples", type=int, default=10, metavar="N", help="how many examples the page shows (default: 10)")
    add("--data.path", dest="data_path", metavar="P", help="where the runs' data is now, if it has moved")


def run(args: argparse.Namespace) -> Result:
    from lightning_gsir.reports.compare import compare

    options = ("against", "names", "scores", "title", "split", "examples", "data_path")
    return printed(compare(args.runs, args.out, **{name: getattr(args, name) for name in options}), args.out)


def printed(scores: "Table", out: Path) -> Result:
    """A wide table is turned on its side, if that makes it narrower."""
    grid = [["", *(column.title for column in scores.columns())]]
    grid += [[name, *map(str, entries)] for name, entries in scores.lines()]
    if _width(grid) > _WIDE:
        grid = min(grid, [list(column) for column in zip(*grid, strict=True)], key=_width)
    return Result(asdict(scores), [scores.title, table(None, grid[0], grid[1:]), scores.remarks, f"Written to {out}"])


def _width(grid: list[list[str]]) -> int:
    return sum(3 + max(map(len, column)) for column in zip(*grid, strict=True))
