"""The videos and photos that a spreadsheet's cells name."""

import os
from collections import defaultdict
from functools import cached_property
from pathlib import Path

from lightning_gsir.errors import UserError, some
from lightning_gsir.files import folded_name


class MediaFiles:
    """Finds videos and photos from the spreadsheet's folder. Whether they exist is checked when they are needed."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._found: dict[str, str] = {}

    def find(self, name: str, suffixes: tuple[str, ...], where: str) -> str:
        """As written; or else, in any letter case and with or without its suffix, in the folder or one within it."""
        if name not in self._found:
            path = name.replace("\\", "/")
            if "://" not in path and not os.path.isfile(self.absolute(path)):  # noqa: PTH113 (takes any text)
                matches = [f for f in self._nearby.get(folded_name(path), []) if f.lower().endswith(suffixes)]
                if len(matches) > 1:
                    raise UserError(f"{where}: '{name}' may be {some(matches)}. Give its path.")
                path = matches[0] if matches else path
            self._found[name] = path if "://" in path else os.path.normpath(path).replace(os.sep, "/")
        return self._found[name]

    def absolute(self, path: str) -> str:
        return os.path.normpath(self.folder / path)

    @cached_property
    def _nearby(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for file in sorted([*self.folder.glob("[!.]*"), *self.folder.glob("[!.]*/[!.]*")]):
            path = file.relative_to(self.folder)
            for spelling in {path.as_posix(), path.name, path.stem}:
                found[folded_name(spelling)].append(path.as_posix())
        return found
