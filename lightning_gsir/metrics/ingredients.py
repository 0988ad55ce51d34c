"""F1 of the ingredients that each step mentions (Nishimura et al. 2021)."""

from collections.abc import Sequence

from lightning_gsir.metrics.f1 import Counts
from lightning_gsir.metrics.step_pairs import paired_steps
from lightning_gsir.schema import Recipe
from lightning_gsir.text.mentions import IngredientNames


def ingredient_counts(pairs: Sequence[tuple[Recipe, Recipe]]) -> Counts:
    """Step by step over the (predicted, gold) pairs whose gold recipe has an ingredient list.

    Names from the other recipes' lists count too, so that an invented ingredient costs precision.
    """
    pairs = [(ours, theirs) for ours, theirs in pairs if theirs.ingredients]
    everything = IngredientNames(name for _, theirs in pairs for name in theirs.ingredients)
    counts = Counts()
    for ours, theirs in pairs:
        listed = IngredientNames(theirs.ingredients)
        for steps in paired_steps(ours.steps, theirs.steps):
            counts += Counts.of(*(_mentioned(step.text or "", listed, everything) for step in steps))
    return counts


def _mentioned(sentence: str, listed: IngredientNames, everything: IngredientNames) -> set[tuple[str, int]]:
    own = listed.find(sentence)
    others = [m for m in everything.find(sentence) if all(m.end <= o.start or o.end <= m.start for o in own)]
    return {("listed", m.ingredient) for m in own} | {("other", m.ingredient) for m in others}
