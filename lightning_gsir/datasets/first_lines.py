"""A look into a file whose suffix does not say what it holds."""

from pathlib import Path

_CHARACTERS = 65_536


def first_lines(path: Path) -> str:
    """Never fails on a file that is not text. The reader that takes the file says what is wrong with it."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(_CHARACTERS)
