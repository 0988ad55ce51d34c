"""The steps in the lines of a method."""

import re
from itertools import pairwise

from lightning_gsir.text.recipe_layout.headings import is_echoed, names_a_part
from lightning_gsir.text.recipe_layout.lines import BOLD, SENTENCE_BREAK, STEP_WORD, Line, plain_lines
from lightning_gsir.text.recipe_layout.remarks import Remarks
from lightning_gsir.text.recipe_words import join_lines

_NUMBER_IN_TEXT = re.compile(
    rf"(?<=[.!?。])(?<!\d\.)\s*(?=(?:{STEP_WORD} \d+[.:]|\d{{1,2}}[.)])\s|[①-⑳])", re.IGNORECASE
)
_WRAPPED_WIDTH = 55  # characters; a line as long as this that ends in mid-sentence was broken by an editor


def step_texts(lines: list[Line], remarks: Remarks) -> list[str]:
    """A step for each marked item, or else for each line. A single paragraph has a step for each sentence."""
    headings = _headings(lines, remarks)
    steps: list[list[str]] = []
    item: Line | None = None  # the line that opened the step being read
    closing = _closing_words(lines)
    for index, line in enumerate(lines):
        if index in headings:
            remarks.left_out.append(line)
            item = line if line.marker == "number" else None
            steps += [[]] if item else []
        elif index >= closing or (line.quoted and item and item.marker and not item.quoted and any(steps[-1])):
            remarks.left_out.append(line)
        elif item and _lists_within(line, lines[index - 1], item, steps[-1]):
            steps[-1][-1] += "" if steps[-1][-1].endswith(":") else ","
            steps[-1].append(line.text)
        elif item and (_continues(line, lines[index - 1], item) or not (any(steps[-1]) or line.number)):
            steps[-1].append(line.text)
        else:
            steps.append([line.text])
            item = line
    texts = [text for text in map(join_lines, steps) if text]
    if len(texts) == 1:
        numbered = _NUMBER_IN_TEXT.split(texts[0])
        if len(numbered) > 1:
            texts = [line.text for line in plain_lines("\n".join(numbered))]
        else:
            texts = SENTENCE_BREAK.split(texts[0])
    return [text for text in texts if any(character.isalnum() for character in text)]


def _closing_words(lines: list[Line]) -> int:
    """Where the paragraphs start that follow a numbered list and instruct nothing, such as 'Enjoy!'."""
    items = [index for index, line in enumerate(lines) if line.marker]
    last_items = [lines[index] for index in items[-2:]]
    if len(items) < 2 or not all(item.number and item.is_instruction and not item.level for item in last_items):
        return len(lines)
    if any(line.after_blank for line in lines[items[0] : items[-1]] if not line.marker):
        return len(lines)  # the other steps have several paragraphs too
    start = len(lines)
    for index in reversed(range(items[-1] + 1, len(lines))):
        if lines[index].is_instruction or lines[index].indented or lines[index].text[:1].islower():
            break
        start = index if lines[index].after_blank else start
    return start


def _continues(line: Line, above: Line, item: Line) -> bool:
    if line.marker or line.level:
        return False
    if item.marker == "number" or (item.marker and (line.indented or not line.after_blank)):
        return True
    if line.after_blank or above.ends_sentence:
        return False
    lower_case_goes_on = line.text[:1].islower() and not item.text[:1].islower()
    return (
        lower_case_goes_on
        or above.text.endswith((",", "、", "，"))
        or (len(above.text) >= _WRAPPED_WIDTH and not line.is_instruction and line.ends_sentence)
    )


def _lists_within(line: Line, above: Line, item: Line, step: list[str]) -> bool:
    """The things that a numbered step names under its colon."""
    if line.marker != "bullet" or line.is_sentence or line.is_instruction or not (item.number or line.indented):
        return False
    return bool(step) and (step[-1].endswith(":") or (above is not item and above.marker == "bullet"))


def _headings(lines: list[Line], remarks: Remarks) -> set[int]:
    """The lines that only name the steps under them. One with nothing under it is a step itself."""
    pairs = list(enumerate(pairwise(lines)))
    headings = {i for i, (line, below) in pairs if _is_marked_as_heading(line, below)}
    headings |= {len(lines) - 1} if lines and lines[-1].level and names_a_part(lines[-1].text) else set()

    named = {index for index, line in enumerate(lines) if line.named_step}
    titles = {i for i, (line, below) in pairs if line.named_step and line.is_label and _is_body(below)}
    headings |= titles if titles == named else set()

    unfinished = {i for i, line in enumerate(lines) if not line.marker and line.is_label and not line.level}
    bare = {
        i
        for i, (line, below) in pairs
        if i in unfinished
        and (below.marker or (below.is_sentence and not below.text[0].islower()))
        and (not i or lines[i - 1].is_sentence or line.after_blank)
        and not (line.text.endswith(":") and line.is_instruction and not names_a_part(line.text))
    }
    headings |= {i for i in bare if names_a_part(lines[i].text) or _stands_above_list(lines[i], lines[i + 1])}
    alternate = 0 in bare and bare == unfinished
    echoed = len(bare) > 1 and all(i in headings or is_echoed(lines[i], lines[i + 1]) for i in bare)
    if alternate and (0 in headings or echoed):
        return headings | bare
    for index in sorted(bare - headings):
        if (alternate and len(bare) > 1) or not lines[index].is_instruction:
            remarks.doubt(lines[index], "has no full stop, and is read as a step. If it is a heading, put # before it.")
    return headings


def _is_marked_as_heading(line: Line, below: Line) -> bool:
    if line.level:
        has_body = not below.level or below.level > line.level
        if line.marker == "number" and below.marker == "number" and not below.level:
            return below.number == 1 or not line.is_instruction
        is_whole_step = line.text.endswith((".", "。")) or (line.level == BOLD and below.text[:1].islower())
        return not is_whole_step and (has_body or not (line.marker or line.is_instruction))
    if line.marker and not (below.indented and below.marker):
        return False
    one_word = line.text.endswith((":", "：")) and line.is_label and " " not in line.text
    names_steps = below.is_sentence or below.is_instruction or below.marker == "number"
    return names_steps and (one_word or (line.text.endswith(":") and names_a_part(line.text)))


def _is_body(line: Line) -> bool:
    return not line.marker and line.is_sentence and not line.text[0].islower()


def _stands_above_list(line: Line, below: Line) -> bool:
    return not line.is_instruction and (below.number == 1 or (below.marker == "bullet" and below.is_sentence))
