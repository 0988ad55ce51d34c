"""Overlapping windows over a long recipe's entities, so that linking them takes time in proportion to their number."""

from collections.abc import Iterator, Sequence

import numpy as np

from lightning_gsir.schema import Entity

SIZE = 512  # three times the longest recipe of the published corpora
MARGIN = 128  # none of their edges is longer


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
