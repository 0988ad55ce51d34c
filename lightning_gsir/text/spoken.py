"""Placing a recipe's speech: in time, and in its steps."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from itertools import pairwise

import regex

from lightning_gsir.schema import Recipe, Utterance

PHRASE_CHARACTERS = 200
_SENTENCE_END = regex.compile(r"(?<=[.!?])\s+|(?<=[。！？])")
_SLACK_SECONDS = 1.0  # recognisers' and annotators' times are no more exact


def phrases(recipe: Recipe) -> list[Utterance]:
    """Its speech in order, in pieces of a sentence at most. A line's time is shared out by their lengths."""
    pieces = []
    for line in recipe.speech:
        texts = [part for sentence in _SENTENCE_END.split(line.text) for part in _short(" ".join(sentence.split()))]
        if line.start is None or line.end is None:
            pieces += [line.model_copy(update={"text": text}) for text in texts]
        else:
            pieces += _spread(texts, line.start, line.end)
    return sorted(pieces, key=_middle) if has_times(pieces) else pieces


def has_times(speech: list[Utterance]) -> bool:
    return all(line.start is not None for line in speech)


def in_steps(recipe: Recipe, speech: list[Utterance]) -> list[range]:
    """For each step, the places in `speech`, its `phrases`, of what is said during it.

    Speech with neither times nor steps is taken to run evenly through the video. Steps without times share it evenly.
    """
    if any(line.step is not None for line in speech):
        return _by_number(speech, len(recipe.steps))
    spans = [(step.start, step.end) for step in recipe.steps if step.start is not None and step.end is not None]
    seconds = recipe.duration or max([end for _, end in spans] + [line.end or 0 for line in speech] + [1])
    if not has_times(speech):
        speech = _spread([line.text for line in speech], 0, seconds)
    middles = [_middle(line) for line in speech]
    if len(spans) < len(recipe.steps):
        cuts = [bisect_left(middles, seconds * index / len(recipe.steps)) for index in range(len(recipe.steps))]
        return [range(*ends) for ends in pairwise([*cuts, len(speech)])]
    return [
        range(bisect_left(middles, start - _SLACK_SECONDS), bisect_right(middles, end + _SLACK_SECONDS))
        for start, end in spans
    ]


def said_in_steps(recipe: Recipe) -> list[str]:
    speech = phrases(recipe)
    return [" ".join(speech[place].text for place in places) for places in in_steps(recipe, speech)]


def _by_number(speech: list[Utterance], steps: int) -> list[range]:
    """From a step's first line to its last. One that has none lies where the step before it ends."""
    firsts = {line.step: place for place, line in reversed(list(enumerate(speech)))}
    ends = {line.step: place + 1 for place, line in enumerate(speech)}
    ranges = [range(0)]
    for step in range(steps):
        ranges.append(range(firsts.get(step, ranges[-1].stop), ends.get(step, ranges[-1].stop)))
    return ranges[1:]


def _short(text: str) -> Iterator[str]:
    """In about equal parts, cut at spaces where there are any: some recognisers write no full stops."""
    start = 0
    while (left := len(text) - start) > PHRASE_CHARACTERS:
        size = left // -(-left // (PHRASE_CHARACTERS // 2))
        space = text.rfind(" ", start + 1, start + size + 1)
        end = space if space > 0 else start + size
        yield text[start:end].strip()
        start = end
    if rest := text[start:].strip():
        yield rest


def _spread(texts: list[str], start: float, end: float) -> list[Utterance]:
    pace, pieces = (end - start) / max(1, sum(map(len, texts))), []
    for text in texts:
        pieces.append(Utterance.model_construct(text=text, start=start, end=start + pace * len(text)))
        start += pace * len(text)
    return pieces


def _middle(line: Utterance) -> float:
    return ((line.start or 0) + (line.end or 0)) / 2
