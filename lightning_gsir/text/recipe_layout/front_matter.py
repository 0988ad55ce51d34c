"""The YAML or TOML block that a site generator wants at the top of a Markdown file."""

import re
import tomllib
from typing import Any

import yaml

from lightning_gsir.errors import UserError

_BLOCK = re.compile(r"(?m)\s*(---|\+\+\+)[ \t]*\n(\s*(?:#.*\n\s*)?[\w-]+ *[:=](?s:.*?)\n)(?:\1|\.\.\.)[ \t]*$")


def split_front_matter(text: str, where: str) -> tuple[dict[str, Any], str]:
    """Its fields by their names in lower case, and the text with blank lines in its place."""
    if not (block := _BLOCK.match(text)):
        return {}, text
    try:
        # BaseLoader keeps every value a string: Norwegian's tag is `no`.
        fields = yaml.load(block[2], yaml.BaseLoader) if block[1] == "---" else tomllib.loads(block[2])
    except (yaml.YAMLError, tomllib.TOMLDecodeError, RecursionError) as error:
        line = text.count("\n", 0, block.start(2)) + 1 + getattr(getattr(error, "problem_mark", None), "line", 0)
        raise UserError(f"{where}, line {line}: broken front matter. Put quotes around a value with a colon.") from None
    if not isinstance(fields, dict):
        return {}, text
    return {name.lower(): value for name, value in fields.items()}, "\n" * block[0].count("\n") + text[block.end() :]
