"""Lines that name the steps of another annotation, given to the steps of ours."""

from collections import defaultdict
from itertools import groupby

from lightning_gsir.datasets.speech.spoken import Spoken
from lightning_gsir.errors import UserError
from lightning_gsir.schema import Recipe, Step, Utterance
from lightning_gsir.text.recipe_words import join_lines

_SAME_STEP = 0.8  # intersection over union
_Span = tuple[float, float]


def in_own_steps(spoken: Spoken, recipe: Recipe, where: str) -> list[Utterance]:
    """A line keeps a `step` wherever the recipe has steps, so that a step finder still knows to refuse it."""
    numbers = [line.step for line in spoken.lines if line.step is not None]
    if not numbers:
        return spoken.lines
    theirs, ours = _spans(spoken.steps or []), _spans(recipe.steps)
    if not recipe.steps:
        return _timed(spoken.lines, theirs) if theirs else [Utterance(text=line.text) for line in spoken.lines]
    if theirs and ours:
        return spoken.lines if theirs == ours else _by_time(spoken.lines, theirs, ours)
    if (same := _same_texts(spoken.steps or [], recipe.steps)) is not None:
        kept = (line for line in spoken.lines if line.step in same)
        return sorted((Utterance(text=line.text, step=same[line.step]) for line in kept), key=_step)
    count = max(numbers) + 1 if spoken.steps is None else len(spoken.steps)
    if count > len(recipe.steps) or (spoken.steps and count < len(recipe.steps)):
        raise UserError(
            f"{where}: the speech of '{recipe.id}' is cut into {count} steps, and the recipe has {len(recipe.steps)}, "
            "with no times or texts to match them by. Give speech with times, or that of the same annotations."
        )
    return spoken.lines


def _step(line: Utterance) -> int:
    return line.step or 0


def _same_texts(theirs: list[Step], ours: list[Step]) -> dict[int | None, int] | None:
    """Our number for each of theirs, if all our steps are among theirs, as where only some have a photo."""
    places = defaultdict[str, list[int]](list)
    for index, step in enumerate(theirs):
        places[_plain(step)].append(index)
    same, last = dict[int | None, int](), -1
    for index, step in enumerate(ours):
        if not (_plain(step) and (left := places[_plain(step)])):
            return None
        left.remove(last := next((place for place in left if place > last), left[0]))  # a text may come twice
        same[last] = index
    return same


def _plain(step: Step) -> str:
    return "".join(filter(str.isalnum, step.text or "")).casefold()


def _spans(steps: list[Step]) -> list[_Span]:
    """None at all, if a step has no times."""
    spans = [(step.start, step.end) for step in steps if step.start is not None and step.end is not None]
    return spans if len(spans) == len(steps) else []


def _timed(lines: list[Utterance], spans: list[_Span]) -> list[Utterance]:
    timed: list[Utterance] = []
    for step, own in groupby(lines, lambda line: line.step):
        if step is None:
            timed += own
        else:
            timed.append(
                Utterance(text=join_lines(line.text for line in own), start=spans[step][0], end=spans[step][1])
            )
    return timed


def _by_time(lines: list[Utterance], theirs: list[_Span], ours: list[_Span]) -> list[Utterance]:
    """Where no step of ours is the same, a step's lines are taken to run evenly through it."""
    placed: list[Utterance] = []
    for step, group in groupby(lines, lambda line: line.step):
        own = list(group)
        if step is None:
            placed += own
            continue
        (start, end), best = theirs[step], max(range(len(ours)), key=lambda index: _overlap(ours[index], theirs[step]))
        for place, line in enumerate(own):
            middle = start + (end - start) * (place + 0.5) / len(own)
            during = [index for index, (first, last) in enumerate(ours) if first <= middle <= last]
            for index in [best] if _overlap(ours[best], theirs[step]) >= _SAME_STEP else during[:1]:
                placed.append(Utterance(text=line.text, step=index))
    return sorted(placed, key=_step)


def _overlap(one: _Span, other: _Span) -> float:
    union = max(one[1], other[1]) - min(one[0], other[0])
    return (min(one[1], other[1]) - max(one[0], other[0])) / union if union else 1.0
