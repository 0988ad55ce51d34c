"""A recipe whose steps have been placed in time anew."""

from collections.abc import Sequence

from lightning_gsir.schema import Recipe, Step
from lightning_gsir.video.rows import step_within


def with_times(recipe: Recipe, placed: Sequence[Step], duration: float) -> Recipe:
    """A copy whose steps have the times and confidence of `placed`. All that told of their earlier times is gone."""
    steps = []
    for step, found in zip(recipe.steps, placed, strict=True):
        times = found if found.start is None or found.end is None else step_within(found.start, found.end, duration)
        own = {"start": times.start, "end": times.end, "confidence": found.confidence, "image": None}
        steps.append(step.model_copy(update=own))
    changes = [change.model_copy(update={"before": None, "after": None}) for change in recipe.changes]
    speech = [line for line in recipe.speech if line.step is None]
    return recipe.model_copy(update={"steps": steps, "changes": changes, "speech": speech, "references": []})
