"""The task of alignment."""

from lightning_gsir.errors import UserError
from lightning_gsir.metrics.alignment import step_fits
from lightning_gsir.metrics.segments import spans
from lightning_gsir.runs.scores import Scores
from lightning_gsir.schema import Recipe
from lightning_gsir.task import Scoring, Task


class Alignment(Task):
    """A prediction has the given steps in their order. One that is not shown has no times, as in the references."""

    data_module = "alignment"
    scorer = "lightning_gsir.callbacks.alignment:AlignmentScorer"
    predictor = "lightning_gsir.pipelines.align:StepAligner"
    main = "step_recall"
    reports = "step_recall mean_iou not_shown_recall equal_cuts untrained"
    tables = "generated_recipes", "structures"

    def applies(self, predictions: list[Recipe], gold: list[Recipe]) -> bool:
        """They have the references' own steps, with times. With several references, no steps are the given ones."""
        pairs = [(own, true) for own, true in zip(predictions, gold, strict=True) if own.steps]
        same_steps = all(
            _texts(own) == _texts(true) and all(_texts(own)) and not true.references for own, true in pairs
        )
        return same_steps and all(any(spans(recipe.steps) for recipe in side) for side in (predictions, gold))

    def claims(self, predictions: list[Recipe]) -> bool:
        steps = [step for recipe in predictions for step in recipe.steps]
        return bool(steps) and all(step.confidence is not None for step in steps)

    def score(self, predictions: list[Recipe], gold: list[Recipe], how: Scoring) -> Scores:
        """A reference without any times is not annotated, and does not count."""
        scores, overlaps, missing = Scores(), list[float](), list[bool]()
        for own, true in zip(predictions, gold, strict=True):
            if own.steps and len(own.steps) != len(true.steps):
                raise UserError(
                    f"The prediction for '{true.id}' has {len(own.steps)} steps, and the reference {len(true.steps)}. "
                    "An alignment lists every given step, even one that is not shown."
                )
            if spans(true.steps):
                fits = step_fits(own.steps, true.steps)
                scores.by_recipe[true.id] = 100.0 * sum(fits.middle_within), float(len(fits.middle_within))
                overlaps, missing = overlaps + fits.overlaps, missing + fits.known_missing
        if overlaps:
            scores.values["step_recall"] = sum(hits for hits, _ in scores.by_recipe.values()) / len(overlaps)
            scores.values["mean_iou"] = 100 * sum(overlaps) / len(overlaps)
        if missing:
            scores.values["not_shown_recall"] = 100 * sum(missing) / len(missing)
        return scores


def _texts(recipe: Recipe) -> list[str | None]:
    return [step.text for step in recipe.steps]
