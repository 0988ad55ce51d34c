"""What a line's words say: that it heads a section, names a part of the dish, or is a fact from a recipe card."""

import re
from functools import cache
from pathlib import Path

import regex
import yaml

from lightning_gsir.files import read_text
from lightning_gsir.text.instructions import is_instruction
from lightning_gsir.text.recipe_layout.lines import BOLD, LONGEST_ITEM, Line

_KINDS = ("title", "ingredients", "steps", "equipment", "aside", "other")
_FOR = r"(?:for|für|pour|para|per|voor|för|til|na|на|для)"
_DECORATION = regex.compile(  # `regex` counts the vowel signs of Hindi and Thai as parts of a word
    r"[(（][^()（）]*[)）]|(?:\d(?:/\d)?x ?){2,}|\d+ ?人[分前份]"  # yields, and the buttons that scale them
    r"|(?<!\w)[^\w\s&']+|[^\w\s&'.]+(?!\w)"
)
_AFTER_HEADING = re.compile(rf" (?:{_FOR} .*|#?\d+(?: \w+)?|(?:and|&|und|et|y) \w+)$")
_HOW_TO = re.compile(r"how (?:to|do you) (?:make|cook|prepare|bake|do)\b.*|.{1,20}(?:の作り方|的做法)")
_YOU_NEED = re.compile(r"(?:what |things |stuff |all |here's what )?(?:you|we)(?:'ll| will)? need")
_PART = re.compile(
    rf"{_FOR} (?:the |d[aei][sen] |l[aes']s? ?|el |il |[ao] |de |het )\S.*"
    r"|for \w+|to (?:serve|finish|garnish|assemble|decorate|make .*)"
)
_MAKING = re.compile(r"(?:make|making|prepare|preparing|assemble|assembling|finish) .*")
_CARD_FACT = re.compile(
    "|".join(
        [
            r"(?:serves|servings?|makes|yields?|portions?|portionen|calories|ready in)\b\W*(?:about )?\d.*",
            r"(?:prep|cook|bak|total|active|rest|chill|additional)\w* time\b\W*(?:about )?\d.*",
            r"(?:(?:arbeits|zubereitungs|koch|back|gesamt)zeit|temps de \w+|tiempo de \w+|調理時間)\W*(?:ca\. )?\d.*",
            rf"(?:{_FOR} )?[\d–-]+ ?(?:servings|portion(?:s|en)|people|person(?:s|en?|nes|as)|人[分前份]):?",
            r"(?:course|cuisine|keywords?|author|category|difficulty|rating|serves|servings|yield|\w+ time) ?:.*",
            r"(?:print|pin|save|rate|jump to)(?: this)? recipe|cook mode\b.*|us customary.*|metric|advertisement",
            r"(?:recipe|photo) by .*|adapted from .*|©.*|https?://\S+|\[!\w+\]|(?:\d(?:/\d)?x ?){2,}",
        ]
    ),
    re.IGNORECASE,
)
_TIME_NEEDED = re.compile(r"(?i)[^\W\d]+ ?[:：] ?(?:ca\. |about )?[\d –-]+(?:min|h|std|分)\w*\.?(?: \d+ ?min\w*)?")


@cache
def _words(name: str) -> frozenset[str]:
    return frozenset(word for line in _lists()[name] for word in line.split(", "))


@cache
def _lists() -> dict[str, list[str]]:
    return yaml.load(read_text(Path(__file__).with_name("headings.yaml")), yaml.BaseLoader)


def heading_of(line: Line) -> tuple[str | None, str]:
    """The kind of section that the line opens, if any, and the text after its colon."""
    name, *rest = re.split(r" ?[:：] ?|(?<=】) ?", line.text, maxsplit=1)
    if len(name) > LONGEST_ITEM or (line.marker == "number" and not line.level) or line.named_step:
        return None, ""
    if line.ends_sentence and not rest and len(name.split()) > 1 and not line.level:
        return None, ""
    after = "".join(rest) if _plain("".join(rest)) else ""
    kind = section_kind(name, loosely=0 < line.level < BOLD and not after)
    is_item = line.marker == "number" or (line.marker == "bullet" and not rest and kind != "aside")
    return (None, "") if is_item and kind not in ("ingredients", "steps") else (kind, after)


def section_kind(name: str, loosely: bool = False) -> str | None:
    """`loosely` is for what is surely a heading, where one known word among others will do."""
    name = _plain(name)
    if _HOW_TO.fullmatch(name) or name.endswith("what to do"):
        return "steps"
    if _YOU_NEED.fullmatch(name):
        return "ingredients"
    words = _AFTER_HEADING.sub("", name).split()
    while len(words) > 1 and words[0] in _words("qualifiers") and not _kind_of(" ".join(words)):
        words = words[1:]
    shortened = words[:-1] if words[-1:] and words[-1] in _words("endings") else words
    kind = _kind_of(name) or _kind_of(" ".join(words)) or _kind_of(" ".join(shortened))
    if kind or not loosely or not words or is_instruction(name):
        return kind
    return _kind_of(words[-1]) or _kind_of(words[0])


def names_a_dish(text: str) -> bool:
    """'How to make pancakes' may be a title, and 'How to make it' may not."""
    return bool(_HOW_TO.fullmatch(name := _plain(text))) and not name.endswith((" it", " them", " this", "make"))


def is_echoed(label: Line, below: Line) -> bool:
    """A heading's last word tends to come again under it, as in 'Chicken' above '500 g chicken thighs'."""
    return _plain(label.text).rpartition(" ")[2] in _plain(below.text).replace(".", " ").split()


def names_a_part(text: str) -> bool:
    """'Sauce', 'For the dough', 'To serve' or 'Make the batter'."""
    name = _plain(text)
    return name in _words("parts") or bool(_PART.fullmatch(name) or (_MAKING.fullmatch(name) and ends_in_a_part(name)))


def ends_in_a_part(text: str) -> bool:
    """'Buffalo sauce' may name a group of ingredients, or be one."""
    return _plain(text).rpartition(" ")[2] in _words("parts")


def is_staple(text: str) -> bool:
    return not _words("staples").isdisjoint(_plain(text).split())


def is_card_fact(line: Line, among_steps: bool) -> bool:
    """A yield, a time, a credit or a web page's button. Among steps, 'Bake: 20 min' is a step."""
    if line.marker == "number" or len(line.text) > LONGEST_ITEM:
        return False
    text = re.sub(r"^[^\w©\[]+", "", line.text)
    is_time = _TIME_NEEDED.fullmatch(text) and not among_steps
    return bool(is_time or (_CARD_FACT.fullmatch(text) and not (line.is_sentence and len(text.split()) > 5)))


def _kind_of(name: str) -> str | None:
    return next((kind for kind in _KINDS if name in _words(kind) or name.rstrip(".") in _words(kind)), None)


def _plain(text: str) -> str:
    """In lower case, without symbols around its words or remarks in brackets."""
    return " ".join(_DECORATION.sub(" ", text[:200].lower().replace("’", "'").replace("\ufe0f", "")).split())
