"""The rows of a CSV, TSV or xlsx file, as text under the names of its header."""

import csv
import datetime
import io
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from lightning_gsir import limits
from lightning_gsir.errors import UserError
from lightning_gsir.files import read_text

TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".xlsx", ".xlsm")
HEADER_WITHIN = 100  # rows from the top

Cells = tuple[int, list[str]]  # its number in the file, from 1, and its cells
HeaderTest = Callable[[list[str]], set[str]]  # the columns that a row's cells name


@dataclass
class Table:
    path: Path
    header: list[str]  # empty if none was found
    rows: Iterable[Cells]  # those below the header that are not empty
    sheet: str | None = None
    delimiter: str | None = None

    def where(self, row: int | None = None) -> str:
        name = f"{self.path}, sheet '{self.sheet}'" if self.sheet else str(self.path)
        return name if row is None else f"{name}, {'row' if self.sheet else 'line'} {row}"


def read_tables(path: Path, named_columns: HeaderTest) -> list[Table]:
    """The one table of a text file, or a table for each sheet of a workbook that is not empty."""
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        return [Table(path, *_under_header(rows, named_columns), sheet=name) for name, rows in _sheets(path) if rows]
    text = read_text(path)
    delimiter, _ = best_header(text, named_columns)
    return [Table(path, *_under_header(_text_rows(path, text, delimiter), named_columns), delimiter=delimiter)]


def best_header(text: str, named_columns: HeaderTest) -> tuple[str, set[str]]:
    """The delimiter under which one of the first lines names most columns, and those columns."""
    lines = [line[: limits.TEXT_CHARACTERS] for line in islice(io.StringIO(text), HEADER_WITHIN)]
    headers = (
        (delimiter, named_columns(next(csv.reader([line], delimiter=delimiter), [])))
        for delimiter in ",;\t|"
        for line in lines
        if delimiter in line
    )
    return max(headers, key=lambda header: len(header[1]), default=(",", set()))


def _under_header(rows: Iterable[Cells], named_columns: HeaderTest) -> tuple[list[str], Iterable[Cells]]:
    """A title or notes may stand above the header, and the header may be repeated further down."""
    rows = iter(rows)
    for _, header in islice(rows, HEADER_WITHIN):
        if len(named_columns(header)) >= 2:
            return header, (row for row in rows if row[1] != header)
    return [], []


def _text_rows(path: Path, text: str, delimiter: str) -> Iterator[Cells]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            if any(cells := [cell.strip() for cell in cells]):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise UserError(
            f"{path}, line {line}: cannot read the row ({error}). Close each quoted cell, and double the quotes in it."
        ) from None


def _sheets(path: Path) -> list[tuple[str, list[Cells]]]:
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > limits.WORKBOOK_BYTES:
                raise UserError(f"{path}: unpacks to more than the limit of {limits.WORKBOOK_BYTES:,} bytes. Use CSV.")
        with path.open("rb") as stream, warnings.catch_warnings(action="ignore"):  # about styles that it cannot keep
            book = openpyxl.load_workbook(stream, read_only=True, data_only=True, keep_links=False)
            return [(sheet.title, list(_sheet_rows(sheet))) for sheet in book.worksheets]
    except UserError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML parsers raise
        raise UserError(
            f"{path}: not a readable workbook ({error}). Save it again as .xlsx, with no password."
        ) from None


def _sheet_rows(sheet: Any) -> Iterator[Cells]:
    sheet.reset_dimensions()  # some programs declare too few rows
    size = 0  # a small file can stand for billions of empty cells
    for number, row in enumerate(sheet.iter_rows(), 1):
        if (size := size + 100 + 20 * len(row)) > limits.WORKBOOK_BYTES:
            raise ValueError(f"'{sheet.title}' spans millions of cells; delete its unused rows and columns")
        if any(cells := [_shown(cell) for cell in row]):
            yield number, cells


def _shown(cell: Any) -> str:
    """Excel stores a typed 1:30 as an hour and a half, but shows it as typed; 25:30 it even shows as 25:30:00."""
    value = cell.value
    if isinstance(value, datetime.time):
        value = datetime.datetime.combine(datetime.date.min, value) - datetime.datetime.min
    if isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(round(value.total_seconds(), 3), 60)
        clock = f"{minutes // 60:.0f}:{minutes % 60:02.0f}"
        typed_as_minutes = not seconds and (value.days > 0 or "s" not in cell.number_format.lower())
        return clock if typed_as_minutes else f"{clock}:{seconds:06.3f}"
    if isinstance(value, float):
        return f"{value:.6f}".removesuffix(".000000")  # six decimals, so that none looks like a group of thousands
    return "" if value is None else str(value).strip()
