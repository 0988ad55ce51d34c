"""The task of finding steps."""

from lightning_gsir.errors import some
from lightning_gsir.metrics.dense import dense_scores
from lightning_gsir.metrics.f1 import Counts
from lightning_gsir.metrics.segments import recipe_segment_counts, spans
from lightning_gsir.modules.generator.task import both_are_written
from lightning_gsir.runs.scores import Scores
from lightning_gsir.schema import Recipe
from lightning_gsir.task import Scoring, Task


class StepFinding(Task):
    """Scores found steps by their overlap with the true ones, and any text of theirs as dense captions."""

    data_module = "segments"
    scorer = "lightning_gsir.callbacks.segments:SegmentScorer"
    predictor = "lightning_gsir.pipelines.find_steps:StepFinder"
    main = "segment_f1"
    reports = "segment_f1 segment_precision segment_recall equal_cuts"
    tables = "generated_recipes", "structures"

    def applies(self, predictions: list[Recipe], gold: list[Recipe]) -> bool:
        return all(any(spans(recipe.steps) for recipe in side) for side in (predictions, gold))

    def score(self, predictions: list[Recipe], gold: list[Recipe], how: Scoring) -> Scores:
        counts = {true.id: recipe_segment_counts(own, true) for own, true in zip(predictions, gold, strict=True)}
        scores = Scores.of_counts({"segment": sum(counts.values(), Counts())})
        scores.by_recipe = {name: (200 * own.matched, own.predicted + own.gold) for name, own in counts.items()}
        if untimed := [recipe.id for recipe in predictions if len(spans(recipe.steps)) < len(recipe.steps)]:
            scores.notes.append(f"The scores of times leave out the steps that have none, in {some(untimed)}.")
        if any(recipe.steps for recipe in predictions) and both_are_written(predictions, gold):
            scores.values |= dense_scores(predictions, gold, how.protocol)
        return scores
