"""An ingredient list: where it ends, and which of its lines only head a group."""

from itertools import pairwise

from lightning_gsir.text.recipe_layout.headings import ends_in_a_part, is_echoed, is_staple, names_a_part
from lightning_gsir.text.recipe_layout.lines import Line
from lightning_gsir.text.recipe_layout.remarks import Remarks
from lightning_gsir.text.recipe_words import join_lines


def list_length(lines: list[Line]) -> int:
    """How many of the lines are the list, where steps follow it with no heading between."""
    first = next((line for line in lines if not _is_marked_as_heading(line)), None)
    if first is None:
        return len(lines)
    after_first = range(lines.index(first) + 1, len(lines))
    count = next((i for i in after_first if _starts_steps(lines[i], lines[i + 1 : i + 2], first)), len(lines))
    # The steps may start earlier, at a blank line, with some that have no full stop.
    start = next((i for i in reversed(after_first) if i <= count and lines[i].after_blank), count)
    block = lines[start:count]
    could_be_steps = all(not line.has_amount and not line.marker and not is_staple(line.text) for line in block[:1])
    spaced = all(lines[i].after_blank for i in after_first)
    if block and could_be_steps and not spaced and not any(line.starts_with_amount for line in block):
        is_group = _is_marked_as_heading(block[0]) or (len(block) > 1 and count < len(lines) and lines[count].marker)
        count = start if not is_group and (count < len(lines) or len(block) > 1) else count
    while count < len(lines) and count - 1 in after_first and _is_marked_as_heading(lines[count - 1]):
        count -= 1
    return count


def _starts_steps(line: Line, following: list[Line], first: Line) -> bool:
    if line.marker == "number" and (first.marker != "number" or (line.number == 1 and line.after_blank)):
        return True
    if line.has_amount and not (line.ends_sentence and len(line.text.split()) > 8 and not first.ends_sentence):
        return False
    if _is_marked_as_heading(line) or (line.indented and not line.marker and first.marker):
        return False
    if following and following[0].starts_with_amount and not following[0].is_sentence:
        return False  # a remark amid the list
    if line.is_instruction:
        return True
    if line.marker and line.marker == first.marker and not line.after_blank:
        return line.ends_sentence and not first.ends_sentence and not is_staple(line.text)
    if line.is_sentence and (line.after_blank or not first.ends_sentence):
        return True
    list_goes_on = following and following[0].marker == first.marker != ""
    return line.after_blank and line.marker != first.marker and not list_goes_on


def ingredient_names(lines: list[Line], remarks: Remarks) -> list[str]:
    lines = _with_amounts_restored(_with_lone_markers_joined(lines))
    headings = _group_headings(lines, remarks)
    bulleted = 2 * sum(bool(line.marker) for line in lines) > len(lines)
    names: list[list[str]] = []
    for index, line in enumerate(lines):
        wraps = bulleted and not (line.marker or line.after_blank) and (line.indented or line.text[:1].islower())
        is_prose = line.ends_sentence and not (line.marker or line.has_amount) and len(line.text.split()) > 4
        if names and wraps and index not in headings:
            names[-1].append(line.text)
        elif index in headings or is_prose:
            remarks.left_out.append(line)
        elif line.text:
            names.append([line.text])
    return [join_lines(name) for name in names]


def _with_lone_markers_joined(lines: list[Line]) -> list[Line]:
    """Text copied from a web page has check boxes, and sometimes amounts, on lines of their own."""
    joined: list[Line] = []
    for line in lines:
        if joined and not joined[-1].text and not line.marker:
            lone = joined.pop()
            amount = f"{lone.number} " if lone.number and not line.starts_with_amount else ""
            line = Line(line.place, amount + line.text, "" if amount else lone.marker)
        joined.append(line)
    return joined


def _with_amounts_restored(lines: list[Line]) -> list[Line]:
    """The 3 of '3 - eggs' numbers the list only if the list counts up to it."""
    restored, last = [], 0
    for line in lines:
        counts_on = line.number in (None, 1, last + 1)
        last = line.number if counts_on and line.number else last
        restored.append(line if counts_on else Line(line.place, f"{line.number} {line.text}"))
    return restored


def _is_marked_as_heading(line: Line) -> bool:
    if line.level or (line.text.endswith((":", "：")) and not line.starts_with_amount and not line.is_instruction):
        return True
    bracketed = line.text[:1] in "【<＜[〈■◆" and not line.has_amount and len(line.text.split()) <= 3
    return not line.marker and line.is_label and (bracketed or (" " in line.text and names_a_part(line.text)))


def _group_headings(lines: list[Line], remarks: Remarks) -> set[int]:
    """A bare name above an amount is a heading only if more than that speaks for it: 'Salt' has no amount either."""
    headings = {index for index, line in enumerate(lines) if _is_marked_as_heading(line)}
    capitals = all(line.text == line.text.upper() for line in lines)
    bare = []
    for index, (line, below) in enumerate(pairwise(lines)):
        if index in headings or line.has_amount or not line.is_label:
            continue
        set_apart = (below.marker and not line.marker) or (line.text.isupper() and not capitals and len(line.text) > 3)
        nests = line.marker and below.marker and below.indented and not line.indented
        if set_apart or nests or (not line.marker and names_a_part(line.text) and index - 1 not in headings):
            headings.add(index)
        elif not line.marker and below.has_amount and not is_staple(line.text) and index - 1 not in headings:
            bare.append(index)

    spaced = all(line.after_blank for line in lines[1:])
    likely = {i for i in bare if ends_in_a_part(lines[i].text) or is_echoed(lines[i], lines[i + 1])}
    likely |= {i for i in bare if i and lines[i].after_blank and not spaced}
    if 0 in headings or (0 in bare and len(bare) + len(headings) > 1 and (likely or headings)):
        alike = not (lines[0].level or lines[0].text.endswith(":") or lines[0].text.isupper())
        return headings | (set(bare) if alike else likely)
    for index in bare if 0 in bare and len(bare) > 1 else likely:
        remarks.doubt(lines[index], "has no amount, and is read as an ingredient. If it heads a group, add a colon.")
    return headings
