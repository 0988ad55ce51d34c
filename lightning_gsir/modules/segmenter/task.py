"""The task of finding steps."""

from lightning_gsir.datasets.join.lengths import known_seconds, last_time
from lightning_gsir.datasets.step_classes import class_name, step_classes
from lightning_gsir.errors import some
from lightning_gsir.metrics.dense import dense_scores
from lightning_gsir.metrics.f1 import Counts
from lightning_gsir.metrics.named_steps import Named, NamedVideo, named_step_scores
from lightning_gsir.metrics.segments import recipe_segment_counts, spans
from lightning_gsir.modules.generator.task import both_are_written
from lightning_gsir.runs.scores import Scores
from lightning_gsir.schema import Recipe, Step
from lightning_gsir.task import Scoring, Task


class StepFinding(Task):
    """Scores found steps by their overlap with the true ones, by any classes, and any other text as dense captions."""

    data_module = "segments"
    scorer = "lightning_gsir.callbacks.segments:SegmentScorer"
    predictor = "lightning_gsir.pipelines.find_steps:StepFinder"
    main = "segment_f1"
    reports = "segment_f1 segment_precision segment_recall accuracy edit f1_10 f1_25 f1_50 equal_cuts"
    tables = "generated_recipes", "structures"

    def applies(self, predictions: list[Recipe], gold: list[Recipe]) -> bool:
        return all(any(spans(recipe.steps) for recipe in side) for side in (predictions, gold))

    def score(self, predictions: list[Recipe], gold: list[Recipe], how: Scoring) -> Scores:
        counts = {true.id: recipe_segment_counts(own, true) for own, true in zip(predictions, gold, strict=True)}
        scores = Scores.of_counts({"segment": sum(counts.values(), Counts())})
        scores.by_recipe = {name: _f1_part(own) for name, own in counts.items()}
        if untimed := [recipe.id for recipe in predictions if len(spans(recipe.steps)) < len(recipe.steps)]:
            scores.notes.append(f"The scores of times leave out the steps that have none, in {some(untimed)}.")
        if _are_named(predictions, gold):
            self.add_class_scores(scores, predictions, gold)
        is_prose = any(step.text is not None and step.source != "named" for step in _steps(predictions))
        if is_prose and both_are_written(predictions, gold):
            scores.values |= dense_scores(predictions, gold, how.protocol)
        return scores

    def add_class_scores(self, scores: Scores, predictions: list[Recipe], gold: list[Recipe]) -> None:
        """Classes are compared by their labels if both sides have some, and else by their texts."""
        by_label = all(any(step.label for step in _steps(side)) for side in (predictions, gold))

        def named(recipe: Recipe) -> list[Named]:
            names = (class_name(step if by_label else Step(text=step.text or step.label)) for step in recipe.steps)
            return [
                Named(*span, name) for step, name in zip(recipe.steps, names, strict=True) for span in spans([step])
            ]

        values, counts = named_step_scores(
            [
                NamedVideo(
                    named(own), named(true), known_seconds(true) or max(own.duration or 0, *map(last_time, (own, true)))
                )
                for own, true in zip(predictions, gold, strict=True)
            ]
        )
        scores.values |= values
        scores.parts["f1_50"] = {true.id: _f1_part(own) for true, own in zip(gold, counts, strict=True)}


def _f1_part(counts: Counts) -> tuple[float, float]:
    return 200 * counts.matched, counts.predicted + counts.gold


def _are_named(predictions: list[Recipe], gold: list[Recipe]) -> bool:
    """The predictions have labels, or most of their texts are the references' classes, as a generator's may be."""
    ours = _steps(predictions)
    if any(step.label for step in ours):
        return any(map(class_name, _steps(gold)))
    texts = set(step_classes(gold).values()) if any(step.text for step in ours) else set()
    return 2 * sum(step.text in texts for step in ours) > len(ours)


def _steps(recipes: list[Recipe]) -> list[Step]:
    return [step for recipe in recipes for step in recipe.steps]
