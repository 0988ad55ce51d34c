"""Entities as one tag a word, and back."""

from collections.abc import Sequence
from itertools import pairwise

from lightning_gsir.graph.layout import line_of_words
from lightning_gsir.schema import Entity, FlowGraph

SpanProbabilities = dict[tuple[int, int, int], float]
"""By an entity's start, its end and the number of its type."""


def can_be_tagged(graph: FlowGraph) -> bool:
    """Whether every entity lies within one line, and no two share a word."""
    lines, spans = line_of_words(graph), sorted((entity.start, entity.end) for entity in graph.entities)
    apart = all(end <= start for (_, end), (start, _) in pairwise(spans))
    return apart and all(lines[start] == lines[end - 1] for start, end in spans)


def tag_numbers(graph: FlowGraph, types: Sequence[str]) -> list[int]:
    """0 outside entities, `2t + 1` on the first word of one of `types[t]`, and `2t + 2` on its other words."""
    tags = [0] * len(graph.words)
    for entity in graph.entities:
        begin = 2 * types.index(entity.type) + 1
        tags[entity.start : entity.end] = [begin] + [begin + 1] * (entity.end - entity.start - 1)
    return tags


def tagged_entities(tags: Sequence[int], types: Sequence[str]) -> list[Entity]:
    """The inverse of `tag_numbers`."""
    entities = []
    for index, tag in enumerate(tags):
        if tag % 2:
            entities.append(Entity(start=index, end=index + 1, type=types[tag // 2]))
        elif tag:
            entities[-1].end = index + 1
    return entities


def likely_entities(probabilities: SpanProbabilities, types: Sequence[str], at_least: float) -> list[Entity]:
    """From the likeliest down, without overlaps. That aims at F1, where Viterbi aims at a faultless recipe."""
    entities, taken = [], set[int]()
    for (start, end, kind), probability in sorted(probabilities.items(), key=lambda item: -item[1]):
        if probability >= at_least and taken.isdisjoint(range(start, end)):
            taken.update(range(start, end))
            entities.append(Entity(start=start, end=end, type=types[kind]))
    return sorted(entities, key=lambda entity: entity.start)


def tag_names(graph: FlowGraph, pattern: str) -> list[str]:
    """'O', or a pattern such as '{type}-{place}' filled with the entity's type and B or I."""
    types = sorted({entity.type for entity in graph.entities})
    names = ["O", *(pattern.format(type=name, place=place) for name in types for place in "BI")]
    return [names[tag] for tag in tag_numbers(graph, types)]
