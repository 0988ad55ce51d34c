"""Which predicted step is scored against which reference step."""

from collections.abc import Sequence
from itertools import zip_longest

import regex

from lightning_gsir.errors import UserError
from lightning_gsir.metrics.segments import annotations_by_fit, overlaps, spans
from lightning_gsir.schema import Recipe, Step

_SENTENCE_BREAK = regex.compile(r"[.!?]\s+\w|[。！？]\s*\w")


def comparable(predicted: Recipe, gold: Recipe) -> tuple[Recipe, Recipe]:
    """Copies with the steps in order of time, and with the annotation that fits the prediction best as `gold.steps`.

    The order stays where the prediction has no times, or has the annotation's own.
    """
    ours = predicted.steps
    annotations = annotations_by_fit(ours, gold)
    annotations.sort(key=lambda steps: not any(step.text for step in steps))
    if is_timed(ours) and spans(ours) != spans(annotations[0]):
        ours, *annotations = (_by_time(steps) for steps in (ours, *annotations))
    return (
        predicted.model_copy(update={"steps": ours}),
        gold.model_copy(update={"steps": annotations[0], "references": annotations[1:]}),
    )


def is_timed(steps: Sequence[Step]) -> bool:
    return 0 < len(steps) == len(spans(steps))


def _by_time(steps: list[Step]) -> list[Step]:
    return sorted(steps, key=lambda step: (step.start, step.end)) if is_timed(steps) else steps


def paired_steps(ours: Sequence[Step], theirs: Sequence[Step]) -> list[tuple[Step, Step]]:
    """Each of `theirs` in turn, after its partner in `ours`; then the rest of `ours`. A missing partner is empty.

    They pair by position. Where their numbers differ they pair by overlap in time, if both have times, so that one
    missed step does not shift all that follow.
    """
    if len(ours) == len(theirs) or not (is_timed(ours) and is_timed(theirs)):
        return list(zip_longest(ours, theirs, fillvalue=Step()))
    from scipy.optimize import linear_sum_assignment  # slow to import

    overlap = overlaps(spans(ours), spans(theirs))
    partners = {j: i for i, j in zip(*linear_sum_assignment(overlap, maximize=True), strict=True) if overlap[i, j]}
    left_over = sorted(set(range(len(ours))) - set(partners.values()))
    pairs = [(ours[partners[j]] if j in partners else Step(), step) for j, step in enumerate(theirs)]
    return pairs + [(ours[i], Step()) for i in left_over]


def with_listed_steps(pairs: Sequence[tuple[Recipe, Recipe]], by_sentence: bool) -> list[tuple[Recipe, Recipe]]:
    """A reader takes a plain list of texts for several references. A prediction is one description: they are steps."""
    both = [gold for ours, gold in pairs if _is_list_of_texts(ours) and _is_list_of_texts(gold)]
    texts = (steps[0].text or "" for gold in both for steps in (gold.steps, *gold.references))
    if both and (by_sentence or not any(map(_SENTENCE_BREAK.search, texts))):
        raise UserError(
            f"The references of '{both[0].id}' are a list of texts, which may be its steps or several descriptions. "
            'Give steps as [{"sentence": ...}, ...], and each further description in a file of its own.'
        )
    return [(_joined(ours) if _is_list_of_texts(ours) else ours, gold) for ours, gold in pairs]


def _is_list_of_texts(recipe: Recipe) -> bool:
    annotations = (recipe.steps, *recipe.references)
    return len(annotations) > 1 and all(len(steps) == 1 and not spans(steps) for steps in annotations)


def _joined(recipe: Recipe) -> Recipe:
    steps = [step for steps in (recipe.steps, *recipe.references) for step in steps]
    return recipe.model_copy(update={"steps": steps, "references": []})
