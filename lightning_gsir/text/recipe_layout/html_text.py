"""The text of a piece of HTML, as Markdown files and schema.org's fields may hold it."""

import html
import re

_BLOCKS = "article blockquote br center dd details div dl dt figcaption figure h[1-6] hr li ol p section summary tr ul"
_INLINE = "a abbr b code em font i iframe img mark picture small source span strong sub sup table tbody td th u video"
_TAG = r"""</?(?:{})(?:\s+[\w:-]+=(?:"[^"<]*"|'[^'<]*'|[^\s<>"']+)|\s+(?:controls|open|allowfullscreen))*\s*/?>"""
_BLOCK_TAG, _INLINE_TAG = (re.compile(_TAG.format("|".join(tags.split())), re.I) for tags in (_BLOCKS, _INLINE))
_UNSEEN = re.compile(r"<!--(?:(?!<!--).)*?-->|<r[tp]>[^<]*</r[tp]>|</?ruby>", re.DOTALL)


def html_text(markup: str) -> str:
    """A line for each block. Only well-known tags are markup, so that `<your sauce>` and `a < b` stay text."""
    return html.unescape(_BLOCK_TAG.sub("\n", _INLINE_TAG.sub("", _UNSEEN.sub("", markup))))
