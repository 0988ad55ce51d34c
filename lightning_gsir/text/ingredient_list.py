"""A file that holds an ingredient list."""

import re
from pathlib import Path

from lightning_gsir import limits
from lightning_gsir.errors import UserError
from lightning_gsir.files import read_json, read_text
from lightning_gsir.text.lists import split_list
from lightning_gsir.text.recipe_layout.front_matter import split_front_matter
from lightning_gsir.text.recipe_layout.ingredients import ingredient_names
from lightning_gsir.text.recipe_layout.lines import Line
from lightning_gsir.text.recipe_layout.remarks import Remarks
from lightning_gsir.text.recipe_layout.sections import split_sections
from lightning_gsir.text.recipe_text import is_published, read_recipe_text, text_lines


def read_ingredients(path: Path) -> list[str]:
    """One a line, with or without bullets and headings; or a single line with commas; or those of a whole recipe."""
    text = read_text(path)
    if re.match(r'\s*\[\s*"', text):
        names = [" ".join(str(name).split()) for name in read_json(path)]
    else:
        names = read_recipe_text(path).ingredients if is_published(text, str(path)) else _typed_names(text, str(path))
    if not 0 < len(names) <= limits.INGREDIENTS:
        raise UserError(f"{path}: lists {len(names):,} ingredients. Give from 1 to {limits.INGREDIENTS}, one a line.")
    return names


def _typed_names(text: str, where: str) -> list[str]:
    remarks = Remarks(where)
    sections = split_sections(text_lines(split_front_matter(text, where)[1], where), False, remarks)
    kinds = ("ingredients",) if any(section.kind == "ingredients" for section in sections) else ("opening", "unknown")
    lines: list[Line] = []
    for section in sections:
        (lines if section.kind in kinds else remarks.left_out).extend(section.lines)
    if len(lines) == 1 and not lines[0].marker:
        names = split_list(lines[0].text.rstrip(".。"))
    else:
        names = [name.rstrip(",;、") for name in ingredient_names(lines, remarks)]
    remarks.tell()
    return names
