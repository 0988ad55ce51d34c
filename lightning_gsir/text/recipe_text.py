"""Recipe text as people paste it: a title, an ingredient list, and numbered, bulleted or running steps."""

import os
import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path

from lightning_gsir import limits
from lightning_gsir.console import note
from lightning_gsir.errors import UserError, some
from lightning_gsir.files import read_text
from lightning_gsir.schema import Recipe
from lightning_gsir.text.recipe_words import SENTENCE_ENDS, is_japanese, join_words

_SECTIONS = {
    "title": r"title|タイトル",
    "ingredients": r"ingredients?(?: list)?|(?:what )?you(?: will|['’]ll)? need|materials|supplies|材料",
    "steps": r"method|instructions?|directions?|steps|preparation|procedure|作り方|つくり方|手順",
    "other": r"notes?|tips?|nutrition(?: facts)?|コツ・ポイント|ポイント|メモ",
}
_HEADING = re.compile(
    r"[【■●◆\[]?\s*(?:{})[】\]]?\s*(?:[(（][^)）]*[)）]|for \d[^:]*)?[】\]]?\s*(?:[:：]\s*(?P<rest>.*))?".format(
        "|".join(f"(?P<{name}>{words})" for name, words in _SECTIONS.items())
    ),
    re.IGNORECASE,
)
_NUMBER = re.compile(
    r"(?:step\s*\d+\s*[.:)–-]?|[(（]\d+[)）]|\d{1,3}(?:[.．:](?!\d)|[)）、]|$)|[①-⑳])\s*", re.IGNORECASE
)
_BULLET = re.compile(r"(?:[-*+–—]\s+|[•・·▪◦‣●○□☐▢]\s*)(?:\[[ x]?\]\s*)?")
_AMOUNT = re.compile(r"^[\d¼-¾⅐-⅞]|^(?:an?|some|pinch|handful)\b|to taste$|\d\s*\S{0,3}$|適量|少々", re.IGNORECASE)
_YIELD = re.compile(
    r"(?:serves|servings?|makes|yields?|(?:prep|cook|total)\w* time)\b\W*\d|\d+人[分前]$", re.IGNORECASE
)
_SUBHEADING = re.compile(r"(?:for [^,.:]{1,40}|[^\s:]{1,20})[:：]", re.IGNORECASE)  # "For the sauce:", "Sauce:"
_SENTENCE_BREAK = re.compile(r"(?<=[。！？])\s*|(?<=[.!?])\s+(?=[^a-z\d(])")
_NUMBER_IN_TEXT = re.compile(r"(?<=[.!?。])(?<!\d\.)\s*(?=(?:step \d+[.:]|\d{1,2}[.)])\s)", re.IGNORECASE)
_FILE_NAME = re.compile(r"\S+\.[a-zA-Z]{2,8}")
_LONGEST_ITEM = 80  # characters of a title or an ingredient, where nothing marks it as one


@dataclass
class _Row:
    text: str
    marker: str  # number, bullet, hash, or empty
    after_blank: bool

    @property
    def is_sentence(self) -> bool:
        ends = self.text.rstrip(")\"'”）")[-1:] in SENTENCE_ENDS
        return ends or len(self.text) > _LONGEST_ITEM or bool(_SENTENCE_BREAK.search(self.text))

    @property
    def is_subheading(self) -> bool:
        return self.marker == "hash" or (not self.marker and bool(_SUBHEADING.fullmatch(self.text)))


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
    if len(text) > limits.RECIPE_WORDS * 40:
        raise UserError(f"{where}: {len(text):,} characters are too many for one recipe. Split it.")
    sections = _sections(_rows(text))
    opening, ingredients, steps = sections["opening"], sections["ingredients"], sections["steps"]
    title = sections["title"].pop(0) if sections["title"] else None
    opening += sections["title"]
    if title is None and opening and _is_title(opening, followed=bool(ingredients or steps)):
        title = opening.pop(0)
    if not ingredients:
        count = len(opening) if steps and not any(row.is_sentence for row in opening) else _leading_list(opening)
        ingredients, opening = opening[:count], opening[count:]
    elif not steps:
        count = _before_steps(ingredients)
        ingredients, steps = ingredients[:count], ingredients[count:]
    if not steps:
        steps, opening = opening, []
    left_out = [row.text for row in (*opening, *sections["other"], *ingredients, *steps) if row.is_subheading]
    left_out += [row.text for row in (*opening, *sections["other"]) if not row.is_subheading]
    if not (step_texts := _steps([row for row in steps if not row.is_subheading])):
        raise UserError(f"{where}: holds no steps. Write the recipe's instructions in it.")
    if left_out:
        note(f"{where}: neither title, ingredient nor step, so left out: {some(repr(line[:40]) for line in left_out)}")
    record = {
        "id": recipe_id,
        "title": title.text if title else None,
        "language": "ja" if is_japanese("".join(step_texts)) else "en",
        "ingredients": [row.text for row in ingredients if row.text and not row.is_subheading],
        "steps": [{"text": step} for step in step_texts],
    }
    return Recipe.parse(record, where)


def _rows(text: str) -> list[_Row]:
    rows, after_blank = [], False
    for line in re.sub(r"\*\*|__|[\ufeff\u200b]", "", unicodedata.normalize("NFC", text)).splitlines():
        if not (line := " ".join(line.split())).strip("-=_*#"):
            after_blank = True
            continue
        marker = "hash" if re.match(r"#+ ", line) else ""
        line = line.lstrip("# ") if marker else line
        for kind, pattern in (("bullet", _BULLET), ("number", _NUMBER)):
            if match := pattern.match(line):
                marker, line = kind, line[match.end() :]
        rows.append(_Row(line, marker, after_blank))
        after_blank = False
    return rows


def _sections(rows: list[_Row]) -> dict[str, list[_Row]]:
    """The rows under each kind of heading. Those before any heading are the opening."""
    sections: dict[str, list[_Row]] = {name: [] for name in ("opening", *_SECTIONS)}
    section = "opening"
    for row in rows:
        if heading := row.marker != "number" and _HEADING.fullmatch(row.text):
            name, rest = next(name for name in _SECTIONS if heading[name]), heading["rest"] or ""
            section = section if rest and name in ("title", "other") else name  # "Tip: ..." is just one line
            parts = re.split(r"\s*[,;、]\s*(?![^(]*\))", rest.rstrip(".")) if name == "ingredients" else [rest]
            sections[name] += _rows("\n".join(parts))
        else:
            sections["other" if _YIELD.match(row.text) and len(row.text) < 40 else section].append(row)
    return sections


def _is_title(opening: list[_Row], followed: bool) -> bool:
    """The first line is a title if it is a short phrase, and something sets it apart from the next."""
    first, *others = opening
    if first.marker or len(first.text) > _LONGEST_ITEM or first.text.endswith((".", "。", ":")):
        return first.marker == "hash"
    if not others:
        return followed
    second = others[0]
    if second.after_blank:
        return (
            not all(row.after_blank and not (row.is_sentence or row.marker) for row in others) or first.text.istitle()
        )
    is_wrapped_sentence = not second.marker and second.text[:1].islower() and second.is_sentence
    if is_wrapped_sentence or (first.text[0].isdigit() and _AMOUNT.search(second.text)):
        return False
    return followed or first.text.istitle() or second.is_sentence or bool(second.marker or _AMOUNT.match(second.text))


def _starts_steps(row: _Row, first_ingredient: _Row) -> bool:
    if row.marker == "number" != first_ingredient.marker:
        return True
    if row.is_subheading or _AMOUNT.match(row.text):
        return False
    return row.is_sentence or (row.after_blank and row.marker != first_ingredient.marker)


def _before_steps(rows: list[_Row]) -> int:
    return next((i for i, row in enumerate(rows) if i and _starts_steps(row, rows[0])), len(rows))


def _leading_list(rows: list[_Row]) -> int:
    """How many of the rows are an ingredient list that has no heading."""
    if not rows or rows[0].marker == "number" or rows[0].is_sentence or rows[0].text.endswith(":"):
        return 0
    if (count := _before_steps(rows)) == len(rows):
        return 0
    amounts = sum(bool(_AMOUNT.search(row.text)) for row in rows[:count])
    marked_apart = bool(rows[count].marker != rows[0].marker or (count > 1 and rows[count].after_blank))
    return count if marked_apart or 2 * amounts >= count else 0


def _steps(rows: list[_Row]) -> list[str]:
    """A step for each marked item, or else for each line. A single paragraph has a step for each sentence."""
    steps: list[str] = []
    item = ""  # the marker of the step that is being read
    for row in rows:
        last = steps[-1] if steps else "."
        wrapped = last[-1:] not in SENTENCE_ENDS and row.text[:1].islower() and not last[:1].islower()
        continues = not row.marker and (item == "number" or (not row.after_blank and (item or wrapped)))
        if steps and (continues or not steps[-1]):
            steps[-1] = join_words([steps[-1], row.text])
        else:
            steps.append(row.text)
            item = row.marker
    if len(steps) == 1:
        numbered = _NUMBER_IN_TEXT.split(steps[0])
        steps = (
            [row.text for row in _rows("\n".join(numbered))] if len(numbered) > 1 else _SENTENCE_BREAK.split(steps[0])
        )
    return [step for step in steps if any(character.isalnum() for character in step)]
