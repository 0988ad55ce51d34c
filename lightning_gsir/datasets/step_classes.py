"""Whether the steps of a data set come from a closed set of classes, and what those are."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from lightning_gsir.schema import Recipe, Step

_SHARE, _RECIPES = 0.9, 3


def step_classes(recipes: Sequence[Recipe]) -> dict[str, str]:
    """Each class's name with its most usual text, in the order of the names. Empty if the steps have no classes.

    The classes are the labels, if nine steps in ten have one. Or else they are the texts, if nine steps in ten have a
    text that occurs in three recipes or more.
    """
    steps = [step for recipe in recipes for step in recipe.steps]
    if sum(bool(step.label) for step in steps) >= _SHARE * len(steps):
        steps = [step for step in steps if step.label]
    else:
        uses = Counter(name for recipe in recipes for name in {class_name(step) for step in recipe.steps} if name)
        if sum(uses[class_name(step)] >= _RECIPES for step in steps) < _SHARE * len(steps):
            return {}
    texts: dict[str, Counter[str]] = defaultdict(Counter)
    for step in filter(class_name, steps):
        texts[class_name(step)].update([step.text] if step.text else [])
    return {name: max(own, key=own.__getitem__, default=name) for name, own in sorted(texts.items())}


def class_name(step: Step) -> str:
    """Empty for a step with neither a label nor text."""
    return step.label or " ".join((step.text or "").split())
