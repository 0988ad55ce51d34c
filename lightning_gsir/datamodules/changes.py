"""Packing the text and flow of several recipes' changes into tensors."""

from collections.abc import Callable
from itertools import islice

import numpy as np
import torch

from lightning_gsir.nn.changes import ANCESTORS, Changes
from lightning_gsir.schema import Change, Recipe
from lightning_gsir.text.tokenizers import PAD, UNK


def pack_changes(
    recipes: list[Recipe], encode: Callable[[str], list[int]]
) -> tuple[Changes, dict[tuple[int, int], int]]:
    """The changes by depth in the flow, and the row of each (recipe's position, change's index)."""
    by_depth = sorted(
        (depth, position, index)
        for position, recipe in enumerate(recipes)
        for index, depth in enumerate(_depths(recipe))
    )
    row_of = {(position, index): row for row, (_, position, index) in enumerate(by_depth)}
    phrases: dict[str, int] = {}
    triples, sources, neighbours, sentences, extra = [], [], [], [], []
    for _, position, index in by_depth:
        recipe, change = recipes[position], recipes[position].changes[index]
        step = recipe.steps[change.step] if recipe.steps and change.step is not None else None
        sentences.append(sentence(recipe, change))
        extra.append(recipe.extra | (step.extra if step else {}))
        triples.append([phrases.setdefault(phrase, len(phrases)) if phrase else -1 for phrase in triple(change)])
        sources.append(
            [-1 if i is None else row_of[position, i] for i in (change.object_from, change.destination_from)]
        )
        neighbours.append([row_of.get((position, other), -1) for other in (index - 1, index + 1)])
    words = [encode(phrase) or [UNK] for phrase in phrases] or [[UNK]]
    longest = max(map(len, words))
    changes = Changes(
        words=torch.tensor([ids + [PAD] * (longest - len(ids)) for ids in words]),
        lengths=tuple(map(len, words)),
        triples=torch.tensor(triples, dtype=torch.long).view(-1, 3),
        sources=torch.tensor(sources, dtype=torch.long).view(-1, 2),
        ancestors=torch.tensor(_nearest_ancestors(sources), dtype=torch.long).view(-1, ANCESTORS),
        levels=tuple(np.bincount([depth for depth, _, _ in by_depth]).tolist()),
        phrases=tuple(phrases) or ("",),
        sentences=tuple(sentences),
        extra=tuple(extra),
        neighbours=torch.tensor(neighbours, dtype=torch.long).view(-1, 2),
        recipes=torch.tensor([position for _, position, _ in by_depth], dtype=torch.long),
    )
    return changes, row_of


def triple(change: Change) -> tuple[str, str, str | None]:
    return change.action, change.object, change.destination


def sentence(recipe: Recipe, change: Change) -> str:
    """The text of its step, or else its three phrases."""
    step = recipe.steps[change.step] if recipe.steps and change.step is not None else None
    return (step and step.text) or " ".join(filter(None, triple(change)))


def _depths(recipe: Recipe) -> list[int]:
    depths = [0] * len(recipe.changes)
    for index in recipe.flow_order():
        depths[index] = max((depths[source] + 1 for source in recipe.changes[index].sources), default=0)
    return depths


def _nearest_ancestors(sources: list[list[int]]) -> list[list[int]]:
    """For each row, breadth first, padded with -1."""
    table = []
    for parents in sources:
        found = [row for row in dict.fromkeys(parents) if row >= 0]
        for row in islice(found, ANCESTORS):  # it grows on the way
            found += [parent for parent in dict.fromkeys(sources[row]) if parent >= 0 and parent not in found]
        table.append((found + [-1] * ANCESTORS)[:ANCESTORS])
    return table
