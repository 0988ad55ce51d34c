"""The lines of a recipe's text, each with what its form says about it."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from lightning_gsir.text.instructions import is_instruction
from lightning_gsir.text.recipe_words import SENTENCE_ENDS

BOLD = 7  # the level of a line that is all in bold, below Markdown's six
SENTENCE_BREAK = re.compile(r"(?<=[。！？])\s*|(?<=[.!?।])\s+(?=[^a-z\d(])")
LONGEST_ITEM = 80  # characters of a title or an ingredient, where nothing marks it as one

STEP_WORD = (
    r"(?:step|schritt|[ée]tape|paso|passo|passaggio|stap|steg|trin|krok|adım|langkah|шаг|крок|ステップ|手順|步[骤驟])"
)
_NUMBER = re.compile(
    rf"(?:(?P<named>{STEP_WORD}\s*#?\d{{1,3}}(?: of \d+)?|\d{{1,3}}\. ?{STEP_WORD}(?=:|$)"
    r"|第\s*[\d一二三四五六七八九十]{1,3}\s*步)\s*[.:：、，)–—-]?"
    r"|[(（\[【]\d{1,3}[)）\]】]|[①-⑳]"
    r"|\d{1,3}(?:[.．:]\)?(?!\d)|[)）、]|\s[-–—]\s(?=\D)|\ufe0f?\u20e3|$))\s*",
    re.IGNORECASE,
)
_BULLET = re.compile(r"(?:[-*+–—]\s+|[-*](?=[^\W\d])|[•・·▪◦‣●○□☐▢✓✔]\ufe0f?\s*|(?=\[[ x]\] ))(?:\[[ x]?\]\s*)?")
_QUANTITY = re.compile(r"[\d¼-¾⅐-⅞]|(?:an?|one|two|three|four|half|some|pinch|handful)\b", re.IGNORECASE)
_AMOUNT_AT_END = re.compile(r"(?:to taste\.?|\d\s*[^\s.。]{0,4}\)?)$|適量|少々|适量|少许", re.IGNORECASE)


@dataclass
class Line:
    place: int  # its number in the file, from 1
    text: str
    marker: Literal["", "bullet", "number"] = ""
    number: int | None = None
    named_step: bool = False  # "Step 2", and not just "2."
    after_blank: bool = False
    level: int = 0  # of a heading
    indented: bool = False
    quoted: bool = False

    @property
    def ends_sentence(self) -> bool:
        return self.text.rstrip(")\"'”）")[-1:] in (*SENTENCE_ENDS, "।")

    @cached_property
    def is_sentence(self) -> bool:
        return self.ends_sentence or len(self.text) > LONGEST_ITEM or bool(SENTENCE_BREAK.search(self.text))

    @cached_property
    def is_instruction(self) -> bool:
        return is_instruction(self.text)

    @property
    def starts_with_amount(self) -> bool:
        return bool(_QUANTITY.match(self.text))

    @cached_property
    def has_amount(self) -> bool:
        return self.starts_with_amount or (not self.is_instruction and bool(_AMOUNT_AT_END.search(self.text[-40:])))

    @property
    def is_label(self) -> bool:
        """Short and capitalised, with no full stop: it has the form of a heading."""
        short = 0 < len(self.text) <= 40 and len(self.text.split()) <= 6
        return short and not (self.is_sentence or self.text[0].islower() or self.text.endswith(","))


def plain_lines(text: str, first_place: int = 1) -> list[Line]:
    lines, after_blank = [], False
    for place, raw in enumerate(text.splitlines(), first_place):
        if raw.strip(" \t\u00a0\u3000-=_*#~─━"):
            lines.append(marked(Line(place, raw, after_blank=after_blank, indented=raw[0].isspace())))
        after_blank = not lines or lines[-1].place != place
    return lines


def marked(line: Line) -> Line:
    """The line with a bullet or number that is typed at the start of its text taken off, and recorded."""
    line.text = " ".join(line.text.split())
    if bullet := _BULLET.match(line.text):
        line.marker, line.text = line.marker or "bullet", line.text[bullet.end() :]
    if number := _NUMBER.match(line.text):
        digits = re.search(r"\d+", number[0])
        circled = ord(number[0][0]) - ord("①") + 1
        line.number = int(digits[0]) if digits else circled if 1 <= circled <= 20 else None
        line.marker, line.named_step, line.text = "number", bool(number["named"]), line.text[number.end() :]
    return line


def with_bare_numbers(lines: list[Line]) -> list[Line]:
    """Marks '1 Peel it.' and '2 Mash it.' as numbered. Only sentences that count up from 1 are no amounts."""
    runs: list[list[Line]] = [[]]
    for line in lines:
        count, _, text = line.text.partition(" ")
        is_step = not text[:1].islower() and (is_instruction(text) or (line.ends_sentence and text.count(" ") > 1))
        if is_step and not line.marker and count in ("1", str(len(runs[-1]) + 1)):
            runs += [[]] if count == "1" else []
            runs[-1].append(line)
    for run in runs:
        for number, line in enumerate(run if len(run) > 1 else [], 1):
            line.marker, line.number, line.text = "number", number, line.text.partition(" ")[2]
    return lines
