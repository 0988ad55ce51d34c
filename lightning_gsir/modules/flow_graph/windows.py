"""A long recipe in parts, so that learning and linking take time in proportion to its length."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

import numpy as np

from lightning_gsir.schema import Entity, FlowGraph, Line

SIZE = 512  # three times the longest recipe of the published corpora
MARGIN = 128  # none of their edges is longer
_PIECE_ENTITIES, _PIECE_WORDS = 192, 800  # every recipe of those corpora is one piece


def entity_windows(entities: Sequence[Entity]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each window's ascending indexes into `entities`, and a mask of those whose edges out it decides."""
    count = len(entities)
    rank = np.argsort([entity.start for entity in entities], kind="stable").argsort()
    first = 0
    while first < count:
        start = max(first - MARGIN, 0)
        end = count if start + SIZE >= count else start + SIZE - MARGIN
        shown = np.flatnonzero((start <= rank) & (rank < start + SIZE))
        yield shown, (first <= rank[shown]) & (rank[shown] < end)
        first = end


def training_pieces(graph: FlowGraph) -> list[FlowGraph]:
    """Cut between lines where that can be done, and never within an entity. Edges across a cut are not learnt."""
    words, starts = graph.words, sorted(entity.start for entity in graph.entities)
    line_ends = list(accumulate(len(line.words) for line in graph.lines))
    cuts = [0]
    while cuts[-1] < len(words):
        later = starts[bisect_right(starts, cuts[-1] - 1) :]
        end = min(len(words), cuts[-1] + _PIECE_WORDS, *later[_PIECE_ENTITIES : _PIECE_ENTITIES + 1])
        end = max((own for own in line_ends if cuts[-1] < own <= end), default=end)
        cuts.append(next((entity.end for entity in graph.entities if entity.start < end < entity.end), end))
    return [graph] if len(cuts) <= 2 else [_piece(graph, line_ends, *span) for span in pairwise(cuts)]


def _piece(graph: FlowGraph, line_ends: list[int], start: int, end: int) -> FlowGraph:
    spans = zip(graph.lines, pairwise([0, *line_ends]), strict=True)
    lines = [
        Line(words=line.words[max(start - first, 0) : end - first], section=line.section)
        for line, (first, last) in spans
        if first < end and start < last
    ]
    inside = {index: entity for index, entity in enumerate(graph.entities) if start <= entity.start < end}
    return FlowGraph(
        lines=lines,
        entities=[Entity(start=own.start - start, end=own.end - start, type=own.type) for own in inside.values()],
        edges=graph.edges_among(inside),
    )
