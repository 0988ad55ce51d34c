"""The data of a check: a small demo kitchen."""

from pathlib import Path

from lightning_gsir.datasets.demo import write_demo
from lightning_gsir.datasets.open import open_corpus
from lightning_gsir.files import write_json_lines
from lightning_gsir.schema import FlowGraph, Recipe

_TRAINING, _TEST = 8, 8
_FEW_STEPS = 3


def write_kitchen(folder: Path) -> None:
    """The first test recipe is short, for the large pretrained models, which are tested on that one alone."""
    write_demo(folder, _TRAINING + _TEST)
    recipes = open_corpus(folder).recipes
    recipes[_TRAINING] = _beginning(recipes[_TRAINING], _FEW_STEPS)
    for index, recipe in enumerate(recipes):
        recipe.split = "train" if index < _TRAINING else "test"
        for step, change in zip(recipe.steps, recipe.changes, strict=True):
            step.label = change.action  # without classes, MS-TCN scores 0 on any device
    write_json_lines(folder / "recipes.jsonl", [recipe.record() for recipe in recipes])


def _beginning(recipe: Recipe, steps: int) -> Recipe:
    """In the demo kitchen each step has one line and one change, whose verb is the line's first entity."""
    assert recipe.graph
    graph, entities = recipe.graph, recipe.changes[steps].entity or 0
    graph = FlowGraph(
        lines=graph.lines[:steps], entities=graph.entities[:entities], edges=graph.edges_among(range(entities))
    )
    return recipe.model_copy(update={"steps": recipe.steps[:steps], "changes": recipe.changes[:steps], "graph": graph})
