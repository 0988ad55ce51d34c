"""The lines of a recipe in Markdown, without their markup."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from lightning_gsir.text.recipe_layout.html_text import html_text
from lightning_gsir.text.recipe_layout.lines import BOLD, Line, marked

if TYPE_CHECKING:
    from markdown_it.token import Token

_MARKUP = re.compile(r"^ {0,3}#{1,6} |\*\*\w|__\w|\]\(|^={3,} *$|^\|.*\|", re.MULTILINE)
_HEADING_WITHOUT_SPACE = re.compile(r"^(#{2,6}|\A#)(?=[^\W\d])", re.MULTILINE)
_NOT_SHOWN = re.compile(r"\A\s*<(?:script|style)\b.*|<!--(?:(?!<!--).)*?-->", re.DOTALL)
_HTML_HEADING = re.compile(r"<h([1-6])\b[^<>]*>", re.IGNORECASE)


def looks_like_markdown(text: str) -> bool:
    return bool(_MARKUP.search(text))


def markdown_lines(text: str) -> list[Line]:
    """A line for each line of text in the file, and for each row of a table."""
    from markdown_it import MarkdownIt  # slow to import

    text = _HEADING_WITHOUT_SPACE.sub(r"\1 ", text.replace("\u00a0", " ").replace("\u3000", " "))
    source = text.split("\n")
    parser = MarkdownIt("commonmark", {"maxNesting": 100}).enable(["table", "strikethrough"]).disable("code")
    lines: list[Line] = []
    item: Token | None = None  # the list item whose first line is still to come
    open_blocks: list[str] = []
    cells: list[str] = []
    place = 0
    for token in parser.parse(text):
        place = token.map[0] if token.map else place
        if token.nesting > 0:
            open_blocks.append(token.tag)
        elif token.nesting < 0:
            open_blocks.pop()
        if token.type == "list_item_open":
            item = token
        if token.type == "inline" and "tr" in open_blocks:
            cells += [own for own, _ in _texts(token)] if "tbody" in open_blocks else []
            continue
        texts = [(" ".join(cells), 0)] if token.type == "tr_close" else list(_texts(token))
        if token.type == "list_item_close" and item and item.info:
            texts = [("", 0)]  # a number on a line of its own
        cells = [] if token.type == "tr_close" else cells
        heading = next((int(tag[1]) for tag in open_blocks if re.fullmatch(r"h\d", tag)), 0)
        for offset, (own, level) in enumerate(texts):
            if not (own.strip() or (item and item.info)):
                continue
            above = source[place + offset - 1] if 0 < place + offset <= len(source) else "."
            line = Line(place + offset + 1, own, after_blank=not above.strip(" \t>-*_="))
            line.indented = open_blocks.count("li") > bool(item)
            line.quoted = "blockquote" in open_blocks
            if item:
                line.marker, line.number = ("number", int(item.info)) if item.info else ("bullet", None)
            # A rule right under a paragraph makes it a heading, which is seldom meant.
            underlined = not source[place].lstrip("> ").startswith("#")
            if not (heading and underlined and (len(texts) > 1 or own.rstrip().endswith((".", "。")))):
                line.level = heading or (level if line.marker != "bullet" else 0)
            lines.append(marked(line))
            item = None
    return lines


def _texts(token: "Token") -> Iterator[tuple[str, int]]:
    """Each line of a block's text, with the level of heading that its own markup gives it."""
    if token.type in ("fence", "html_block"):
        for raw in _NOT_SHOWN.sub("", token.content).split("\n"):
            heading = _HTML_HEADING.search(raw)
            for text in (html_text(raw) if token.type == "html_block" else raw).strip().split("\n"):
                yield text, int(heading[1]) if heading else 0
    if token.type != "inline":
        return
    text, plain, bold, struck = "", "", 0, 0
    for child in [*(token.children or []), type(token)("softbreak", "", 0)]:
        bold += child.nesting * (child.tag == "strong")
        struck += child.nesting * (child.tag == "s")
        if child.type in ("softbreak", "hardbreak"):
            # CommonMark leaves the stars of **材料：**塩 as text, since punctuation comes before them.
            text = re.sub(r"\*\*([^*]+)\*\*|\[\^\w+\]|\{\{[<%][^{}]*[>%]\}\}|\{#[\w-]+\}", r"\1", text)
            yield text, 0 if plain.strip(" :：") or text.rstrip().endswith((".", "。")) else BOLD
            text = plain = ""
        elif child.type in ("text", "code_inline", "html_inline") and not struck:
            content = html_text(child.content) if child.type == "html_inline" else child.content
            text, plain = text + content, plain + ("" if bold else content)
