"""Deciding which sections hold a recipe's title, its ingredients and its steps."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

from lightning_gsir.text.language import language_of
from lightning_gsir.text.recipe_layout.headings import names_a_part
from lightning_gsir.text.recipe_layout.ingredients import list_length
from lightning_gsir.text.recipe_layout.lines import BOLD, LONGEST_ITEM, Line
from lightning_gsir.text.recipe_layout.remarks import Remarks
from lightning_gsir.text.recipe_layout.sections import Section, split_sections


@dataclass
class Parts:
    title: str | None = None
    ingredients: list[Line] = field(default_factory=list)
    steps: list[Line] = field(default_factory=list)


def find_parts(lines: list[Line], remarks: Remarks, title: str | None = None) -> Parts:
    """`title` is the one that the front matter gives."""
    english = language_of(line.text for line in lines) == "en"
    sections = split_sections(lines, english, remarks)
    return _Sorter(sections, english, remarks, Parts(title)).sort()


class _Sorter:
    def __init__(self, sections: list[Section], english: bool, remarks: Remarks, parts: Parts) -> None:
        self.sections, self.english, self.remarks, self.parts = sections, english, remarks, parts
        filled = [(index, section) for index, section in enumerate(sections) if section.lines]
        self.has_method = any(section.kind == "steps" and section.heading for _, section in filled)
        self.first_list = next((index for index, section in filled if section.kind == "ingredients"), None)
        self.last_steps = max((index for index, section in filled if section.kind == "steps"), default=-1)

    def sort(self) -> Parts:
        self._take_title()
        for index, section in enumerate(self.sections):
            if section.kind == "opening":
                self._opening(section.lines, followed_by_steps=index < self.last_steps and self._steps_start_later)
            elif section.kind == "ingredients":
                self._list(section.lines, self.parts.ingredients)
            elif section.kind == "equipment":
                self._list(section.lines, self.remarks.left_out)
            elif section.kind == "steps":
                self.parts.steps += section.lines
            elif section.kind == "unknown":
                self._unknown(index, section)
            else:
                self._check_aside(section)
                self.remarks.left_out += filter(None, [section.heading, *section.lines])
        return self.parts

    def _take_title(self) -> None:
        opening, *others = self.sections
        found = None
        if named := next((section for section in others if section.kind == "title" and section.lines), None):
            found, named.kind = named.lines.pop(0), "opening"
        elif others and others[0].kind == "unknown" and self._is_title_heading(others[0], opening):
            self.remarks.left_out += opening.lines
            found, others[0].kind, opening.lines = others[0].heading, "opening", []
        elif opening.lines and not self.parts.title and _is_title(opening.lines, any(s.lines for s in others)):
            found = opening.lines.pop(0)
        self.parts.title = self.parts.title or (found.text if found else None)

    def _is_title_heading(self, section: Section, opening: Section) -> bool:
        assert section.heading is not None
        if section.heading.marker or any(line.marker or line.has_amount for line in opening.lines):
            return False
        return section.level == 1 or not (self.parts.title or opening.lines or names_a_part(section.heading.text))

    @cached_property
    def _steps_start_later(self) -> bool:
        """Not so where the steps only go on there, after a tip."""
        first = next(section for section in self.sections if section.kind == "steps" and section.lines)
        return first.heading is not None or (first.lines[0].number or 1) == 1

    def _opening(self, lines: list[Line], followed_by_steps: bool) -> None:
        """The lines above all headings may be an introduction, the ingredients, the steps, or all three."""
        if self.first_list is not None:
            numbered = any(line.number for line in lines)
            is_method = numbered or (self._ends_with_list and any(map(self._instructs, lines)))
            (self.parts.steps if is_method and not followed_by_steps else self.remarks.left_out).extend(lines)
            return
        intro = next((i for i, line in enumerate(lines) if not line.is_sentence or line.is_instruction), 0)
        if sum(line.starts_with_amount for line in lines[intro : intro + 3]) > 1:
            self.remarks.left_out += lines[:intro]
            lines = lines[intro:]
        all_listed = followed_by_steps and not any(line.is_sentence for line in lines)
        count = len(lines) if all_listed else _leading_list(lines)
        self.parts.ingredients += lines[:count]
        for line in lines[count:]:
            (self.remarks.left_out if followed_by_steps and not line.number else self.parts.steps).append(line)

    @cached_property
    def _ends_with_list(self) -> bool:
        """Whether no steps can come after the ingredient list."""
        later = [section for section in self.sections[self.first_list :] if section.kind not in ("aside", "other")]
        return all(
            section.kind == "ingredients" and list_length(section.lines) == len(section.lines) for section in later
        )

    def _list(self, lines: list[Line], items: list[Line]) -> None:
        count = list_length(lines)
        if self.has_method and not any(line.number and self._instructs(line) for line in lines[count:]):
            count = len(lines)
        elif 0 < count < len(lines) and not self.english and not lines[count].after_blank and not lines[count].marker:
            last = lines[count - 1]
            if not (last.has_amount or last.marker) and " " in last.text:
                self.remarks.doubt(
                    last, "is read as an ingredient. If it is a step, put a blank line before the steps."
                )
        items += lines[:count]
        self.parts.steps += lines[count:]

    def _unknown(self, index: int, section: Section) -> None:
        """A section whose heading says nothing is judged by what it holds and where it stands."""
        assert section.heading is not None
        heading, lines, steps = section.heading, section.lines, self.parts.steps
        following = self.sections[index + 1 : index + 2]
        if steps and heading.level == 1 and following and following[0].kind == "ingredients" and following[0].level > 1:
            raise self.remarks.refusal(heading, "starts a second recipe. Give each recipe a file of its own.")
        instructs = any(map(self._instructs, lines))
        amounts = sum(line.has_amount and not line.is_sentence for line in lines)
        is_part = names_a_part(heading.text) or heading.is_instruction or heading.marker == "number"
        is_bare_list = not steps and not instructs and self.first_list is None and not self.parts.ingredients
        is_bare_list = is_bare_list and bool(following) and all(line.marker == "bullet" for line in lines)
        if lines and (is_part or not steps) and (is_bare_list or 2 * amounts >= len(lines) or (amounts and is_part)):
            self._list([heading, *lines], self.parts.ingredients)
        elif not steps and index < (self.first_list or 0) and not (lines and lines[0].number):
            self.remarks.left_out += [heading, *lines]
        elif (is_part and (instructs or heading.is_instruction or heading.marker)) or self._is_method(index, instructs):
            heading.level = heading.level or BOLD
            steps += [heading, *lines]
        elif is_part and not steps:
            self.parts.ingredients += [heading, *lines]
        else:
            self.remarks.left_out += [heading, *lines]

    def _is_method(self, index: int, instructs: bool) -> bool:
        section, steps = self.sections[index], self.parts.steps
        assert section.heading is not None
        if not section.lines:
            return False
        first = section.lines[0]
        if not steps:
            if self.has_method:
                return instructs and (self.english or bool(first.number))
            later = self.sections[index + 1 : index + 10]
            return instructs or not any(s.kind == "unknown" and any(map(self._instructs, s.lines)) for s in later)
        form = next((line.marker for line in steps[:20] if line.marker and not line.level), "")
        if not instructs or (first.marker != form and not first.number):
            return False
        if first.number or (self.english and not self.has_method):
            return True
        why = "may head more steps, or remarks. Number its steps, or head it 'Notes' if it holds none."
        raise self.remarks.refusal(section.heading, why)

    def _check_aside(self, section: Section) -> None:
        """Between steps with no numbers or bullets, nothing shows where a tip or a note ends."""
        steps, lines = self.parts.steps, section.lines
        if not steps or any(line.marker for line in (*steps[-20:], *lines)):
            return
        suspects = [line for above, line in pairwise(lines) if above.ends_sentence and self._instructs(line)]
        if section.kind != "aside":  # a section of notes may well instruct, but seldom in a block of its own
            runs = [line for line, below in pairwise(suspects) if below.place == line.place + 1 and line.after_blank]
            suspects = runs if self.english and section.level == BOLD else []
        if suspects:
            why = "may be a step, or belong to the tip above. Number the steps, or write 'Tip: ...' on one line."
            raise self.remarks.refusal(suspects[0], why)

    def _instructs(self, line: Line) -> bool:
        """Only English instructions are known by their verbs. In other languages any sentence may be one."""
        return line.is_instruction if self.english else line.is_sentence and not line.starts_with_amount


def _is_title(opening: list[Line], followed: bool) -> bool:
    """The first line is a title if it is a short phrase, and something sets it apart from the next."""
    first, *others = opening
    if first.marker or len(first.text) > LONGEST_ITEM or first.text.endswith((".", "。", ":")):
        return False
    if not others or first.level:
        return followed or bool(others)
    second = others[0]
    if first.is_instruction and " the " in first.text and not first.text.istitle():
        return False
    if second.after_blank:
        alike = all(line.after_blank and not (line.is_sentence or line.marker) for line in others)
        return followed or not alike or first.text.istitle()
    is_wrapped_sentence = not second.marker and second.text[:1].islower() and second.is_sentence
    if is_wrapped_sentence or (first.text[0].isdigit() and second.has_amount):
        return False
    if first.is_instruction and second.is_instruction and not followed:
        return first.text.istitle() and " " in first.text
    return followed or first.text.istitle() or second.is_sentence or bool(second.marker or second.starts_with_amount)


def _leading_list(lines: list[Line]) -> int:
    """How many of the lines are an ingredient list that has no heading."""
    if not lines or lines[0].marker == "number" or lines[0].is_instruction:
        return 0
    if (lines[0].is_sentence and not lines[0].starts_with_amount) or (count := list_length(lines)) == len(lines):
        return 0
    amounts = sum(line.has_amount for line in lines[:count])
    marked_apart = bool(lines[count].marker != lines[0].marker or (count > 1 and lines[count].after_blank))
    if lines[0].text.endswith(":") or lines[0].is_sentence:
        return count if amounts and count > 1 else 0
    return count if marked_apart or 2 * amounts >= count else 0
