"""From the probabilities of edges to a graph in which a node may have several heads, but no path returns."""

import numpy as np


def likely_edges(probabilities: np.ndarray, first_head: float, further_heads: float) -> list[tuple[int, int]]:
    """Pairs (source, target), taken from the likeliest down and passed over where they would close a cycle.

    A node's first head needs a probability above `first_head`, and any other above `further_heads`.
    """
    candidates = np.argwhere(probabilities > first_head)
    candidates = candidates[np.argsort(-probabilities[tuple(candidates.T)], kind="stable")]
    reaches = np.eye(len(probabilities), dtype=bool)
    edges, attached = [], set()
    for source, target in candidates.tolist():
        if not reaches[target, source] and (source not in attached or probabilities[source, target] > further_heads):
            reaches[reaches[:, source]] |= reaches[target]
            attached.add(source)
            edges.append((source, target))
    return sorted(edges)
