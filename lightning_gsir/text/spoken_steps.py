"""From spoken instructions to a recipe's steps. The settings were chosen on YouCook2's training videos."""

import heapq
from bisect import bisect_left
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from lightning_gsir import limits
from lightning_gsir.schema import Step
from lightning_gsir.text.recipe_words import join_lines
from lightning_gsir.text.timed_text import Kind, Said

_USUAL_STEPS = 12  # a video may have this many, or else one for each `_STEP_SECONDS`
_STEP_SECONDS = 45
_BRISK_SECONDS = 18  # a brisk video has an instruction at least this often, and no more than `_USUAL_STEPS`
_LEAD_SECONDS = 3  # an instruction may come so long before its step
_LONG_SILENCE = 45  # seconds


def spoken_steps(said: Sequence[Said], duration: float) -> list[Step]:
    """Close instructions share a step. It goes on for a while after them, but not into the next or into a greeting."""
    instructions = [clause for clause in said if clause.kind is Kind.INSTRUCTION and clause.start < duration]
    # The work goes on after the words, for longer in a long video. A short one shows a step while it is said.
    lingering = min(max(0.08 * (duration - 60), 1), 30)
    most = min(max(_USUAL_STEPS, int(duration / _STEP_SECONDS)), limits.STEPS)
    groups = _grouped(instructions, most, lingering)
    stops = sorted([duration, *(own[0].start for own in groups), *(c.start for c in said if c.kind is Kind.GREETING)])
    steps = []
    for own in groups:
        stop = stops[min(bisect_left(stops, own[-1].start + 1e-6), len(stops) - 1)]
        start, end = round(own[0].start, 2), round(own[-1].end + lingering, 2)
        steps.append(
            Step(text=step_text(own), start=start, end=max(start, min(end, round(stop, 2), duration)), source="heard")
        )
    return steps


def corrected(found: Sequence[Step], said: Sequence[Said], duration: float, by_pictures: bool) -> list[Step]:
    """A step finder's steps, without those that it found in mere chat.

    One that learnt from leisurely videos finds too few steps in a brisk one. There, each instruction that it missed
    or joined to another gets a step.
    """
    instructions = [clause for clause in said if clause.kind is Kind.INSTRUCTION]
    during = said_during(found, said)
    if not duration / _BRISK_SECONDS <= len(instructions) <= _USUAL_STEPS:
        kinds = [{clause.kind for clause in own} for own in during]
        return [
            step
            for step, own in zip(found, kinds, strict=True)
            if Kind.INSTRUCTION in own or (Kind.GREETING not in own and (by_pictures or Kind.REMARK in own))
        ] or spoken_steps(said, duration)
    kept = {}  # the found steps that hold one whole instruction, by that instruction
    for step, own in zip(found, during, strict=True):
        held = [clause for clause in own if clause.kind is Kind.INSTRUCTION]
        whole = len(held) == 1 and (step.start or 0) - 1 <= held[0].start and held[0].end <= (step.end or 0) + 1
        if whole and not any(clause.kind is Kind.GREETING for clause in own):
            kept[held[0]] = step
    others = spoken_steps([clause for clause in said if clause not in kept], duration)
    times = sorted((step.start or 0, step.end or 0) for step in (*kept.values(), *others))
    return [Step(start=start, end=min(end, then)) for (start, end), (then, _) in pairwise([*times, (duration, 0)])]


def said_during(steps: Sequence[Step], said: Sequence[Said]) -> list[list[Said]]:
    """Each clause goes to the step that it overlaps most. An instruction just before a step goes to that step."""
    during: list[list[Said]] = [[] for _ in steps]
    starts, ends = np.array([step.start for step in steps]), np.array([step.end for step in steps])
    for clause in said if steps else ():
        overlaps = np.minimum(ends, clause.end) - np.maximum(starts, clause.start)
        overlaps[ends <= clause.start] = -np.inf
        if overlaps.max() >= (-_LEAD_SECONDS if clause.kind is Kind.INSTRUCTION else (clause.end - clause.start) / 2):
            during[overlaps.argmax()].append(clause)
    return during


def silences(spans: Sequence[Said | Step], duration: float) -> list[tuple[float, float]]:
    """The long stretches of a video that none of the spans covers."""
    found, covered = [], 0.0
    for start, end in sorted([(duration, duration), *((span.start or 0, span.end or 0) for span in spans)]):
        if start - covered >= _LONG_SILENCE:
            found.append((round(covered, 2), round(start, 2)))
        covered = max(covered, end)
    return found


def step_text(said: Sequence[Said]) -> str:
    """Each of its instructions once, and as many as a step has room for."""
    sentences, room = [], limits.TEXT_CHARACTERS
    for text in dict.fromkeys(clause.text for clause in said if clause.kind is Kind.INSTRUCTION):
        if (room := room - len(text) - 1) >= 0:
            sentences.append(text)
    return join_lines(sentences)


def _grouped(instructions: Sequence[Said], most: int, close: float) -> list[Sequence[Said]]:
    """Joins the closest neighbours, until there are at most `most` groups and no two are within `close` seconds."""
    last_of = {index: index for index in range(len(instructions))}  # each group's first and last instruction
    first_of = dict(last_of)

    def distance(cut: int) -> float:
        """The length of the two groups that meet at `cut`, in which the gap between them counts twice."""
        length = instructions[last_of[cut]].end - instructions[first_of[cut - 1]].start
        return length + max(instructions[cut].start - instructions[cut - 1].end, 0)

    queue = sorted((distance(cut), cut) for cut in range(1, len(instructions)))
    while queue and (len(last_of) > most or queue[0][0] <= close):
        known, cut = heapq.heappop(queue)
        if distance(cut) > known:  # one of its groups has grown since
            heapq.heappush(queue, (distance(cut), cut))
        else:
            first, last = first_of.pop(cut - 1), last_of.pop(cut)
            last_of[first], first_of[last] = last, first
    return [instructions[first : last + 1] for first, last in last_of.items()]
