"""Cutting a recipe's lines into sections at their headings."""

from dataclasses import dataclass, field, replace

from lightning_gsir.text.lists import split_list
from lightning_gsir.text.recipe_layout.headings import heading_of, is_card_fact, names_a_dish, names_a_part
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
    splitter = _Splitter(english, has_method=any(heading_of(line)[0] == "steps" for line in lines[1:]))
    in_remark = False  # one that shares its line with its heading, as in "Tip: use a lid."
    for line, following in zip(lines, [*lines[1:], None], strict=False):
        kind, rest = heading_of(line)
        wraps_remark = in_remark and line.text[:1].islower() and not (line.marker or line.after_blank)
        is_remark = wraps_remark or bool(rest and kind in ("aside", "other", "equipment"))
        in_remark = is_remark and not line.ends_sentence
        if is_remark or is_card_fact(line, among_steps=splitter.sections[-1].kind == "steps"):
            remarks.left_out.append(line)
        else:
            splitter.add(line, None if line is lines[0] and _is_title(line) else kind, rest, following)
    return splitter.sections


def _is_title(first: Line) -> bool:
    """A title may hold a heading's word, as '# Beef tips' does."""
    return names_a_dish(first.text) or not heading_of(replace(first, level=0))[0]


class _Splitter:
    def __init__(self, english: bool, has_method: bool) -> None:
        self.sections = [Section("opening")]
        self._english, self._has_method = english, has_method
        self._enclosing: list[Section] = []  # those under Markdown headings that are still open, the outermost first
        self._last_step: Line | None = None
        self._own_number: int | None = None  # the last one within the current section

    def add(self, line: Line, kind: str | None, rest: str, following: Line | None) -> None:
        current, is_heading = self.sections[-1], 0 < line.level < BOLD
        while is_heading and self._enclosing and self._enclosing[-1].level >= line.level:
            self._enclosing.pop()
        above_prose = following and (following.is_instruction or following.is_sentence) and not following.has_amount
        if kind == "ingredients" and current.kind == "steps" and above_prose and not rest:
            kind = None  # "Dry ingredients", as a heading of steps

        if kind:
            self.sections.append(Section(kind, line, _lines_after_colon(line, kind, rest)))
            self._enclosing += self.sections[-1:] if is_heading else []
            self.sections += [Section(current.kind, current.heading)] if kind == "title" and rest else []
        elif line.named_step and (current.kind != "other" or is_heading or line.number != 1):
            self.sections.append(Section("steps", lines=[line]))
        elif is_heading and self._enclosing:
            self.sections.append(Section(self._enclosing[-1].kind, lines=[line]))
        elif is_heading or (following and self._heads_later_section(line, following)):
            self.sections.append(Section("unknown", line))
        elif current.kind in _NO_METHOD and self._resumes_steps(line):
            self.sections.append(Section("steps", lines=[line]))
        else:
            current.lines.append(line)

        self._own_number = line.number or (self._own_number if self.sections[-1] is current else None)
        if not kind:
            self._remember_step(line)

    def _remember_step(self, line: Line) -> None:
        """A number says more about what follows than a bullet, and a bullet more than a plain line."""
        kind, last = self.sections[-1].kind, self._last_step
        says_less = last and (last.number or (last.marker and not line.marker))
        if (line.number and kind not in ("aside", "other")) or (kind == "steps" and not says_less):
            self._last_step = line

    def _heads_later_section(self, line: Line, following: Line) -> bool:
        """A heading in plain text, such as 'About the author', that comes after a finished step."""
        current, last = self.sections[-1], self._last_step
        among_steps = current.kind == "steps" or (last and last.number)
        if not (among_steps and current.lines and current.lines[-1].ends_sentence and line.is_label):
            return False
        if line.marker or line.indented or line.has_amount:
            return False
        if line.level or names_a_part(line.text):
            return bool(line.level) or current.kind != "steps"
        if line.is_instruction or following.text[:1].islower() or heading_of(following)[0]:
            return False
        # Among steps with no markers it may be a step with no full stop, unless what follows shows otherwise.
        if last and last.marker:
            return following.number in (None, 1) and (self._english or not (following.marker or ":" in line.text))
        return self._english and (not following.is_instruction or (line.after_blank and not following.after_blank))

    def _resumes_steps(self, line: Line) -> bool:
        """After a tip, the steps go on with their next number or bullet, or with the next part of the dish."""
        current, last = self.sections[-1], self._last_step
        if line.quoted:
            return False
        if last is None:
            return line.number == 1 and line.after_blank and bool(current.lines) and not self._has_method
        if line.number is not None:
            return line.number - 1 == last.number and (current.kind == "aside" or last.number != self._own_number)
        if current.kind != "aside" or not current.lines:
            return False
        is_next_bullet = line.marker == last.marker == "bullet" and not current.lines[0].marker
        return is_next_bullet or current.lines[-1].quoted or (line.is_label and names_a_part(line.text))


def _lines_after_colon(line: Line, kind: str, rest: str) -> list[Line]:
    texts = split_list(rest.rstrip(".。")) if kind == "ingredients" else [rest]
    return [marked(Line(line.place, text)) for text in texts if text]
