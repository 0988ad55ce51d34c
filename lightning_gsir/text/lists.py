"""A list that is typed on one line or in one cell, such as `1 tomato (ripe, diced), salt`."""

import re
from collections.abc import Iterable

_STRONG, _COMMAS = ";|\n；", ",、，،"
_REMARK = re.compile(  # says how the item before it is prepared, and is no item itself
    r"(?:(?:very |\w+ly )*(?:\w*[^\We]ed|beaten|ground|torn)(?: and \w+ed)?(?: \w+ly)?|cut (?:in|into) .*"
    r"|to taste|to serve|optional|(?:at )?room temperature|for \w+ing|for garnish|(?:or|plus|such as) .*)",
    re.IGNORECASE,
)


def separators_of(lists: Iterable[str]) -> str:
    """Semicolons, bars and new lines if any of the lists has one, since commas then belong to the items."""
    return _STRONG if any(_cuts(text, _STRONG) for text in lists) else _COMMAS


def split_list(text: str, separators: str | None = None) -> list[str]:
    """The items, never parted within brackets or a number."""
    cuts = _cuts(text, separators or separators_of([text]))
    spans: list[tuple[int, int]] = []
    for cut, end in zip([-1, *cuts], [*cuts, len(text)], strict=True):
        is_remark = spans and text[cut] == "," and _REMARK.fullmatch(text[cut + 1 : end].strip())
        spans.append((spans.pop()[0] if is_remark else cut + 1, end))
    return [item for start, end in spans if (item := " ".join(text[start:end].split()))]


def _cuts(text: str, separators: str) -> list[int]:
    """The places of the separators. A bracket that is never closed hides none."""
    cuts: list[int] = []
    opened: list[int] = []  # how many cuts there were at each open bracket
    for place, character in enumerate(text):
        if character in "([（【":
            opened.append(len(cuts))
        elif character in ")]）】" and opened:
            del cuts[opened.pop() :]
        elif character in separators and not re.fullmatch(r"\d,\d", text[max(place - 1, 0) : place + 2]):
            cuts.append(place)
    return cuts
