"""Recipes as web pages publish them for search engines: schema.org's `Recipe` and `HowTo`, in JSON-LD."""

import html
import re
from collections.abc import Iterator
from typing import Any

from lightning_gsir import limits
from lightning_gsir.errors import UserError
from lightning_gsir.text.language import stated_language
from lightning_gsir.text.lists import split_list
from lightning_gsir.text.recipe_layout.headings import section_kind
from lightning_gsir.text.recipe_layout.html_text import html_text
from lightning_gsir.text.recipe_layout.lines import plain_lines
from lightning_gsir.text.recipe_layout.remarks import Remarks
from lightning_gsir.text.recipe_layout.steps import step_texts
from lightning_gsir.text.recipe_words import join_lines

_Node = dict[str, Any]
_SCRIPT = re.compile(r"<script\b[^<>]*ld\+json[^<>]*>((?:(?!</?script).)*)</script", re.IGNORECASE | re.DOTALL)
_DEEPEST = 8  # sections within sections; a reference may also lead back to its own node


def embedded_json(page: str) -> list[str]:
    """The JSON-LD blocks of a web page."""
    return _SCRIPT.findall(page)


def recipe_records(document: Any, remarks: Remarks) -> list[dict[str, Any]]:
    """The title, language, ingredients and steps of each recipe, wherever it stands in the document."""
    nodes = list(_nodes(document))
    by_id = {str(node["@id"]): node for node in nodes if "@id" in node and not _is_reference(node)}
    recipes = [node for node in nodes if node.keys() & {"recipeInstructions", "recipeIngredient"}]
    recipes = recipes or [node for node in nodes if _types(node) & {"Recipe", "HowTo"}]
    if not recipes:
        raise UserError(f"{remarks.where}: holds no schema.org Recipe. Give the recipe as plain text or Markdown.")
    records = map(_NodeReader(by_id, remarks).record, recipes)
    return list({repr(record): record for record in records}.values())  # a page often has the same one twice


def _nodes(document: Any) -> Iterator[_Node]:
    pending = [document]
    while pending:
        if isinstance(value := pending.pop(), dict):
            yield value
            pending += reversed(value.values())
        elif isinstance(value, list):
            pending += reversed(value)


def _is_reference(node: Any) -> bool:
    return isinstance(node, dict) and node.keys() <= {"@id", "@type", "position"}


def _types(node: Any) -> set[str]:
    names = _listed(node.get("@type")) if isinstance(node, dict) else []
    return {re.split("[/:]", name)[-1] for name in names if isinstance(name, str)}


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _text(value: Any) -> str:
    """Sites leave tags in their fields, and often escape them twice."""
    value = next(iter(_listed(value)), "")
    value = value.get("@value", "") if isinstance(value, dict) else value
    return "" if value is None or isinstance(value, list | dict) else html_text(html.unescape(str(value)))


def _one_line(value: Any) -> str:
    return join_lines(" ".join(line.split()) for line in _text(value).splitlines())


class _NodeReader:
    def __init__(self, by_id: dict[str, _Node], remarks: Remarks) -> None:
        self._by_id, self._remarks = by_id, remarks
        self._visits = 0

    def record(self, recipe: _Node) -> dict[str, Any]:
        self._visits = 0
        language = next(iter(_listed(recipe.get("inLanguage"))), "")
        if isinstance(language, dict):
            language = language.get("alternateName") or language.get("name")
        listed = recipe.get("recipeIngredient") or recipe.get("ingredients") or recipe.get("supply")
        ingredients = split_list(_text(listed).strip()) if isinstance(listed, str) else list(self._ingredients(listed))
        return {
            "title": _one_line(recipe.get("name") or recipe.get("headline")) or None,
            "language": stated_language(_text(language)),
            "ingredients": [name for name in ingredients if name and not name.endswith(":")],
            "steps": list(self._steps(recipe.get("recipeInstructions") or recipe.get("step"))),
        }

    def _ingredients(self, value: Any, depth: int = 0) -> Iterator[str]:
        for item in self._items(value, depth):
            if not isinstance(item, dict) or "@value" in item:
                yield _one_line(item)
            elif "itemListElement" in item:
                yield from self._ingredients(item["itemListElement"], depth + 1)
            else:
                fields = (item.get(name) for name in ("requiredQuantity", "value", "unitText"))
                yield " ".join(filter(None, map(_one_line, [*fields, item.get("name") or item.get("text")])))

    def _steps(self, value: Any, depth: int = 0) -> Iterator[str]:
        """One string is a whole method. In a list, each entry is a step."""
        if isinstance(value, str):
            yield from step_texts(plain_lines(_text(value)), self._remarks)
            return
        for item in self._items(value, depth):
            if isinstance(item, list):
                yield from self._steps(item, depth + 1)
            elif not isinstance(item, dict) or "@value" in item:
                yield from self._step(item)
            elif "HowToTip" in _types(item):
                continue
            elif (within := item.get("itemListElement")) and not ("HowToStep" in _types(item) and item.get("text")):
                if "HowToStep" in _types(item):
                    yield join_lines(self._steps(within, depth + 1))
                elif section_kind(_text(item.get("name"))) not in ("aside", "other"):
                    yield from self._steps(within, depth + 1)
            elif text := item.get("text") or item.get("description") or item.get("name"):
                yield from self._step(text)
            elif "@id" in item:
                raise UserError(f"{self._remarks.where}: the step {str(item['@id'])[:80]!r} is missing. Add it.")

    def _step(self, value: Any) -> list[str]:
        lines = plain_lines(_text(value))
        if sum(line.marker == "number" for line in lines) > 1:  # a whole method in one entry
            return step_texts(lines, self._remarks)
        return [text] if (text := join_lines(line.text for line in lines)) else []

    def _items(self, value: Any, depth: int) -> list[Any]:
        """In the order of their positions, with references followed."""
        items = _listed(value)
        self._visits += len(items)
        if depth > _DEEPEST or self._visits > 10 * limits.STEPS:
            raise UserError(f"{self._remarks.where}: its lists are too long or nested too deeply for one recipe.")
        if all(isinstance(item, dict) and re.fullmatch(r"\d{1,6}", str(item.get("position"))) for item in items):
            positions = {int(item["position"]): item for item in items}
            items = [positions[position] for position in sorted(positions)] if len(positions) == len(items) else items
        items = [item.get("item", item) if isinstance(item, dict) else item for item in items]
        return [self._resolved(item) for item in items]

    def _resolved(self, item: Any) -> Any:
        return self._by_id.get(str(item.get("@id")), item) if _is_reference(item) else item
