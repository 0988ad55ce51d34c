"""Writing a table as Markdown, CSV and LaTeX."""

import csv
import io
import re
from pathlib import Path

from lightning_gsir.files import write_text
from lightning_gsir.reports.tables.latex import latex
from lightning_gsir.reports.tables.table import Entry, Table


def write_table(table: Table, folder: Path) -> None:
    for suffix, text in (("md", markdown(table)), ("csv", as_csv(table)), ("tex", latex(table))):
        write_text(folder / f"table.{suffix}", text)


def markdown(table: Table) -> str:
    def cell(entry: Entry) -> str:
        return f"**{entry.text}** {entry.spread}".strip() if entry.is_best else str(entry)

    titles = [_escaped(column.title) for column in table.columns()]
    rows = ([_escaped(name), *map(cell, entries)] for name, entries in table.lines())
    lines = (f"| {' | '.join(line)} |\n" for line in (["", *titles], ["---"] + ["---:"] * len(titles), *rows))
    return f"{_escaped(table.title)}\n\n{''.join(lines)}\n{_escaped(table.remarks)}\n"


def as_csv(table: Table) -> str:
    """Every score that the runs have, under its key in `metrics.json`, and not rounded."""
    scores = list(dict.fromkeys([*table.scores, *(score for row in table.rows for score in row.mean)]))
    of_scores = [f"{score}{part}" for score in scores for part in ("", "_deviation", "_published")]
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    writer.writerow(
        ["row", "runs", *of_scores, "difference", "difference_low", "difference_high", "seconds", "remarks"]
    )
    for row in table.rows:
        values = [part.get(score) for score in scores for part in (row.mean, row.deviation, row.published)]
        name = re.sub(r"^(?=\s*[=+\-@])", "'", row.name)  # a spreadsheet would take it for a formula
        writer.writerow([name, row.runs, *values, *(row.difference or [None] * 3), row.seconds, table.remarks])
    return text.getvalue()


def _escaped(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>|&#$~]|(?<!\w)_|_(?!\w)", r"\\\g<0>", " ".join(text.split()))
