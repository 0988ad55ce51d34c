"""The task of procedure generation."""

from lightning_gsir.errors import UserError
from lightning_gsir.metrics.captions import caption_scores
from lightning_gsir.metrics.segments import spans
from lightning_gsir.metrics.structure import structure_scores, trivial_structure
from lightning_gsir.runs.scores import Scores
from lightning_gsir.schema import Recipe, Step
from lightning_gsir.task import Scoring, Task


class Generation(Task):
    """Scores the text, and any predicted structure beside a control."""

    data_module = "procedure"
    scorer = "lightning_gsir.callbacks.captions:CaptionScorer"
    predictor = "lightning_gsir.pipelines.describe:Describer"
    main = "cider"
    reports = (
        "bleu1 bleu2 bleu3 bleu4 meteor rouge_l cider repetition4 ingredient_f1 ingredient_step_f1 step_step_f1 trivial"
    )
    tables = "generated_recipes", "structures"

    def applies(self, predictions: list[Recipe], gold: list[Recipe]) -> bool:
        return both_are_written(predictions, gold) or bool(structure_scores(predictions, gold))

    def score(self, predictions: list[Recipe], gold: list[Recipe], how: Scoring) -> Scores:
        scores, ours, theirs = Scores(), _steps(predictions), _steps(gold)
        if both_are_written(predictions, gold):
            if how.by_sentence and len(theirs) <= len(gold) < len(ours) and not spans(theirs):
                raise UserError("The references are whole paragraphs. For --by_sentence, give some that have steps.")
            captions = caption_scores(predictions, gold, how.protocol, how.by_sentence, cider_only=how.quick)
            scores = Scores(
                captions.scores, {}, captions.recipe_cider, captions.protocol, captions.notes, captions.undefined
            )
        if not how.quick and (structure := structure_scores(predictions, gold)):
            control = structure_scores([trivial_structure(recipe) for recipe in gold], gold)
            scores.add(Scores(structure, {"trivial": {name: control[name] for name in structure}}))
        return scores


def both_are_written(predictions: list[Recipe], gold: list[Recipe]) -> bool:
    """Predictions with no steps at all count as written, and empty."""
    ours = _steps(predictions)
    return any(step.text for step in _steps(gold)) and (not ours or any(step.text is not None for step in ours))


def _steps(recipes: list[Recipe]) -> list[Step]:
    return [step for recipe in recipes for step in recipe.steps]
