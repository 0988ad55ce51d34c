"""One recipe's text as a data set."""

import re
from pathlib import Path

from lightning_gsir.datasets.first_lines import first_lines
from lightning_gsir.datasets.reader import Reader
from lightning_gsir.schema import Corpus
from lightning_gsir.text.recipe_text import MARKDOWN_SUFFIXES, PUBLISHED_SUFFIXES, read_recipe_text


class OneRecipeReader(Reader):
    """Reads a file as `parse` and `illustrate` do."""

    def recognises(self, path: Path) -> bool:
        if not path.is_file():
            return False
        if path.suffix.lower() == ".json":  # most JSON files are something else
            return bool(re.search(r'"(@context|@type|@graph|recipeIn\w+)"', first_lines(path)))
        return path.suffix.lower() in ("", ".txt", ".text", *MARKDOWN_SUFFIXES, *PUBLISHED_SUFFIXES)

    def read(self, path: Path) -> Corpus:
        return Corpus(path, [read_recipe_text(path)])
