"""What a command hands back to be printed."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from rich import box
from rich.console import RenderableType
from rich.table import Table


@dataclass
class Result:
    """`value` is printed under `--json`, and `view` otherwise. Strings are printed as they are, never as markup."""

    value: Any
    view: Sequence[RenderableType]
    exit_code: int = 0


def table(title: str | None, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> Table:
    """Numbers are set to the right, floats with two decimals. `None` shows as a dash."""
    rows = list(rows)
    result = Table(title=title, title_justify="left", box=box.SIMPLE_HEAD, min_width=min(len(title or ""), 80))
    for column, name in enumerate(header):
        numeric = all(isinstance(row[column], int | float | None) for row in rows)
        result.add_column(name, justify="right" if numeric else "left", overflow="fold")
    for row in rows:
        result.add_row(*("–" if v is None else f"{v:.2f}" if isinstance(v, float) else str(v) for v in row))
    return result
