"""Captions that roll, as YouTube's automatic ones do: a line stays on screen through several cues."""

from dataclasses import replace
from itertools import pairwise

from lightning_gsir.datasets.cues.cue import Cue

_INSTANT = 0.05  # seconds; YouTube holds a finished line in a cue of 10 ms


def unrolled(cues: list[Cue]) -> list[Cue]:
    """Each line once, from when it appears until the next does. Captions that do not roll are left as they are."""
    repeats = [(before, cue, count) for before, cue in pairwise(cues) if (count := _carried_lines(before, cue))]
    shown = sum(bool(cue.lines) for cue in cues)
    if 3 * len(repeats) < shown - 1 or all(_is_said_again(*repeat) for repeat in repeats):
        return cues
    lines = cues[:1]
    for before, cue in pairwise(cues):
        if new := cue.lines[_carried_lines(before, cue) :]:
            lines.append(replace(cue, lines=new))
        elif cue.lines:
            lines[-1] = replace(lines[-1], end=cue.end)
    return [cue for cue in lines if cue.lines]


def _carried_lines(before: Cue, cue: Cue) -> int:
    """How many of a cue's first lines are the last lines of the cue that it directly follows."""
    if before.end is None or cue.start > before.end + _INSTANT:
        return 0
    return next(
        (count for count in (3, 2, 1) if before.lines[-count:] == cue.lines[:count] and cue.lines[count - 1 :]), 0
    )


def _is_said_again(before: Cue, cue: Cue, count: int) -> bool:
    """A step may well be done twice. Its cue is then whole, and long enough to read."""
    return count == len(cue.lines) and cue.markup == before.markup and (cue.end or 0) - cue.start > _INSTANT
