"""What a data set holds: Shirai et al.'s tables 1, 2, 4 and 6, and Nishimura et al.'s table 1."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from lightning_gsir.datasets.matrices.matrix import is_present
from lightning_gsir.schema import Corpus, Recipe

_PICTURES = {(True, True): "both", (False, True): "after_only", (True, False): "before_only", (False, False): "none"}


def statistics(corpus: Corpus) -> dict[str, Any]:
    recipes = corpus.recipes
    graphs = [recipe.graph for recipe in recipes if recipe.graph]
    changes = [change for recipe in recipes for change in recipe.changes]
    splits = [split for split in ("train", "val", "test") if any(recipe.split == split for recipe in recipes)]
    return {
        "format": corpus.format,
        "synthetic": corpus.synthetic,
        **_sizes(recipes),
        "changes": len(changes),
        "entities": sum(len(graph.entities) for graph in graphs),
        "edges": sum(len(graph.edges) for graph in graphs),
        "speech_lines": sum(len(recipe.speech) for recipe in recipes),
        "classes": len({step.label for recipe in recipes for step in recipe.steps} - {None}),
        **corpus.counts,
        "splits": {split: _sizes([recipe for recipe in recipes if recipe.split == split]) for split in splits},
        "text": {section: _text(recipes, section) for section in ("ingredients", "steps")},
        "change_pictures": _tally(_PICTURES[c.before is not None, c.after is not None] for c in changes),
        "entity_types": _tally(entity.type for graph in graphs for entity in graph.entities),
        "edge_labels": _tally(edge.label for graph in graphs for edge in graph.edges),
        "encoders": _tally(recipe.features.encoder or "unnamed" for recipe in recipes if recipe.features),
        "missing_files": _missing_files(recipes),
        "skipped": corpus.skipped,
    }


def _sizes(recipes: list[Recipe]) -> dict[str, float]:
    steps, ingredients = sum(len(r.steps) for r in recipes), sum(len(r.ingredients) for r in recipes)
    return {
        "recipes": len(recipes),
        "steps": steps,
        "ingredients": ingredients,
        "steps_per_recipe": steps / len(recipes),
        "ingredients_per_recipe": ingredients / len(recipes),
    }


def _text(recipes: list[Recipe], section: str) -> dict[str, int]:
    """Words are the flow graph's, or else what stands between spaces. An annotation file may hold no text."""
    words: list[str] = []
    for recipe in recipes:
        if recipe.graph:
            words += [word for line in recipe.graph.lines if line.section == section for word in line.words]
        else:
            lines = recipe.ingredients if section == "ingredients" else [step.text or "" for step in recipe.steps]
            words += " ".join(lines).split()
    return {"words": len(words), "distinct_words": len(set(words) - {""})}


def _missing_files(recipes: list[Recipe]) -> list[str]:
    return sorted(path for path in {path for recipe in recipes for path in recipe.paths()} if not is_present(path))


def _tally(names: Iterable[str]) -> dict[str, int]:
    return dict(Counter(names).most_common())
