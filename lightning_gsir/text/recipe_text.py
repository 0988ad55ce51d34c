"""One recipe as people paste or save it: plain text, Markdown, or schema.org's JSON, alone or in a web page."""

import json
import os
import re
import unicodedata
from contextlib import suppress
from pathlib import Path
from typing import Any

from lightning_gsir import limits
from lightning_gsir.errors import UserError
from lightning_gsir.files import read_text
from lightning_gsir.schema import Recipe
from lightning_gsir.text.instructions import is_instruction
from lightning_gsir.text.language import language_of, stated_language
from lightning_gsir.text.recipe_layout.front_matter import split_front_matter
from lightning_gsir.text.recipe_layout.headings import section_kind
from lightning_gsir.text.recipe_layout.ingredients import ingredient_names
from lightning_gsir.text.recipe_layout.lines import Line, plain_lines, with_bare_numbers
from lightning_gsir.text.recipe_layout.markdown import looks_like_markdown, markdown_lines
from lightning_gsir.text.recipe_layout.parts import find_parts
from lightning_gsir.text.recipe_layout.remarks import Remarks
from lightning_gsir.text.recipe_layout.steps import step_texts
from lightning_gsir.text.schema_org import embedded_json, recipe_records

MARKDOWN_SUFFIXES = (".md", ".markdown")
PUBLISHED_SUFFIXES = (".json", ".jsonld", ".html", ".htm")
_FILE_NAME = re.compile(r"\S+\.[a-zA-Z]{2,8}")
_JSON = re.compile(r'\s*(?:\[\s*)?\{\s*["}]')
_WEB_PAGE = re.compile(r"\s*<(?:!doctype|html|head|script|\?xml|!-- saved)", re.IGNORECASE)


def as_recipe(text: str | Path | Recipe) -> Recipe:
    """A string is a file if it names one or looks like a file's name, and otherwise the recipe's text."""
    if isinstance(text, Recipe):
        return text
    if isinstance(text, Path) or os.path.isfile(text) or _FILE_NAME.fullmatch(text):  # noqa: PTH113 (takes any text)
        return read_recipe_text(Path(text))
    return parse_recipe_text(text)


def read_recipe_text(path: Path) -> Recipe:
    return parse_recipe_text(read_text(path), path.stem, str(path))


def parse_recipe_text(text: str, recipe_id: str = "recipe", where: str = "The text") -> Recipe:
    """A recipe with its title, ingredients and steps. Lines that are none of these are named in a note."""
    remarks = Remarks(where)
    text = re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))
    record = _published_record(text, remarks) if is_published(text, where) else _typed_record(text, remarks)
    if not (steps := record["steps"]):
        raise UserError(f"{where}: holds no steps. Write the recipe's instructions in it, under a line 'Method'.")
    remarks.tell()
    language = record["language"] or language_of(steps)
    if not record["language"] and language == "en" and not any(map(is_instruction, steps)):
        language = language_of([*steps, *(record["ingredients"] or [])])  # the steps alone may be too short to tell
    return Recipe.parse(record | {"id": recipe_id, "language": language, "steps": [{"text": s} for s in steps]}, where)


def is_published(text: str, where: str) -> bool:
    """Whether it is JSON or a web page."""
    return bool(_JSON.match(text) or _WEB_PAGE.match(text)) or where.lower().endswith(PUBLISHED_SUFFIXES)


def text_lines(text: str, where: str) -> list[Line]:
    """As Markdown if the file's name or its marks say so."""
    if len(text) > limits.RECIPE_WORDS * 40:
        raise UserError(f"{where}: {len(text):,} characters are too many for one recipe. Split it.")
    text = re.sub(r"[\ufeff\u200b\u00ad]", "", unicodedata.normalize("NFC", text))
    is_markdown = where.lower().endswith(MARKDOWN_SUFFIXES) or looks_like_markdown(text)
    return with_bare_numbers(markdown_lines(text) if is_markdown else plain_lines(text))


def _typed_record(text: str, remarks: Remarks) -> dict[str, Any]:
    fields, body = split_front_matter(text, remarks.where)
    stated = {name: value for name, value in fields.items() if isinstance(value, str)}
    listed = {
        section_kind(name): [" ".join(item.split()) for item in value]
        for name, value in fields.items()
        if isinstance(value, list) and all(isinstance(item, str) for item in value)
    }
    parts = find_parts(text_lines(body, remarks.where), remarks, stated.get("title"))
    if listed.get("steps"):
        remarks.left_out += parts.steps
    return {
        "title": parts.title,
        "language": stated_language(stated.get("lang") or stated.get("language", "")),
        "ingredients": ingredient_names(parts.ingredients, remarks) or listed.get("ingredients"),
        "steps": listed.get("steps") or step_texts(parts.steps, remarks),
    }


def _published_record(text: str, remarks: Remarks) -> dict[str, Any]:
    documents = []
    if text.lstrip().startswith("<"):
        for block in embedded_json(text):
            with suppress(UserError):  # a page has several blocks, and a broken one may be about something else
                documents.append(_parsed_json(block, remarks.where))
    else:
        documents.append(_parsed_json(text, remarks.where))
    records = recipe_records(documents, remarks)
    if len(records := [record for record in records if record["steps"]] or records[:1]) > 1:
        raise UserError(f"{remarks.where}: holds {len(records)} recipes. Give each a file of its own.")
    return records[0]


def _parsed_json(text: str, where: str) -> Any:
    try:
        return json.loads(text, strict=False)  # sites leave line breaks in their strings
    except json.JSONDecodeError as error:
        raise UserError(f"{where}, line {error.lineno}: broken JSON ({error.msg}). Mend it.") from None
    except (RecursionError, ValueError):
        raise UserError(f"{where}: JSON nested too deeply, or a number too long.") from None
