"""Cutting a recipe's lines into sections at their headings."""

from dataclasses import dataclass, field, replace

from lightning_gsir.text.lists import split_list
from lightning_gsir.text.recipe_layout.headings import heading_of, is_card_fact, names_a_part
from lightning_gsir.text.recipe_layout.lines import BOLD, Line, marked
from lightning_gsir.text.recipe_layout.remarks import Remarks

_NO_METHOD = ("aside", "other", "equipment", "unknown")


@dataclass
class Section:
    kind: str  # one that `heading_of` gives, or `opening` before any heading, or `unknown`
    heading: Line | None = None
    lines: list[Line] = field(default_factory=list)

    @property
    def level(self) -> int:
        return (self.heading.level if self.heading else 0) or BOLD


def split_sections(lines: list[Line], english: bool, remarks: Remarks) -> list[Section]:
    sections = [Section("opening")]
    enclosing: list[Section] = []  # those under Markdown headings that are still open, the outermost first
    last_step: Line | None = None
    own_number: int | None = None  # the last one in this section
    in_remark = False
    for line, following in zip(lines, [*lines[1:], None], strict=False):
        current = sections[-1]
        kind, rest = heading_of(line)
        if line.level and line is lines[0] and kind and not heading_of(replace(line, level=0))[0]:
            kind = None  # a title such as "Beef tips"
        wraps_remark = in_remark and line.text[:1].islower() and not (line.marker or line.after_blank)
        in_remark = wraps_remark or bool(rest and kind in ("aside", "other", "equipment"))
        if in_remark or is_card_fact(line, among_steps=current.kind == "steps"):
            in_remark = in_remark and not line.ends_sentence
            remarks.left_out.append(line)
            continue
        if kind == "ingredients" and current.kind == "steps" and not rest and following and following.is_instruction:
            kind = None  # "Dry ingredients", as a heading of steps
        is_heading = 0 < line.level < BOLD
        while is_heading and enclosing and enclosing[-1].level >= line.level:
            enclosing.pop()

        if kind:
            sections.append(Section(kind, line, _lines_after_colon(line, kind, rest)))
            enclosing += sections[-1:] if is_heading else []
            if kind == "title" and rest:
                sections.append(Section(current.kind))
        elif line.named_step and (current.kind != "other" or is_heading or line.number != 1):
            sections += [] if current.kind == "steps" else [Section("steps")]
            sections[-1].lines.append(line)
        elif is_heading and enclosing:
            sections.append(Section(enclosing[-1].kind, lines=[line]))
        elif is_heading or _heads_later_section(line, following, current, last_step, english):
            sections.append(Section("unknown", line))
        elif current.kind in _NO_METHOD and _resumes_steps(line, current, last_step, own_number):
            sections.append(Section("steps", lines=[line]))
        else:
            current.lines.append(line)

        own_number = line.number or (own_number if sections[-1] is current else None)
        is_listed_step = sections[-1].kind == "steps" and (line.marker or not (last_step and last_step.marker))
        if not kind and (is_listed_step or (line.number and sections[-1].kind not in ("aside", "other"))):
            last_step = last_step if last_step and last_step.number and line.marker == "bullet" else line
    return sections


def _lines_after_colon(line: Line, kind: str, rest: str) -> list[Line]:
    texts = split_list(rest.rstrip(".。")) if kind == "ingredients" else [rest]
    return [marked(Line(line.place, text)) for text in texts if text]


def _heads_later_section(
    line: Line, following: Line | None, current: Section, last: Line | None, english: bool
) -> bool:
    """A heading in plain text, such as 'About the author', that comes after a finished step."""
    after_step = (
        current.lines and current.lines[-1].ends_sentence and (current.kind == "steps" or (last and last.number))
    )
    if not (after_step and following and line.is_label) or line.marker or line.indented or line.has_amount:
        return False
    if line.level or names_a_part(line.text):
        return bool(line.level) or current.kind != "steps"
    if line.is_instruction or following.text[:1].islower() or heading_of(following)[0]:
        return False
    if english:
        return not (following.marker == "number" and following.number != 1)
    # In other languages it may be a step with no full stop, unless the steps are marked and it is not.
    return bool(last and last.marker) and not following.marker and not line.text.endswith(":")


def _resumes_steps(line: Line, current: Section, last_step: Line | None, own_number: int | None) -> bool:
    """After a tip, the steps go on with their next number or bullet, or with the next part of the dish."""
    if last_step is None or line.quoted:
        return False
    if line.number is not None:
        return line.number - 1 == last_step.number != own_number
    if current.kind != "aside" or not current.lines:
        return False
    is_next_bullet = line.marker == last_step.marker == "bullet" and not current.lines[0].marker
    return is_next_bullet or current.lines[-1].quoted or (line.is_label and names_a_part(line.text))
