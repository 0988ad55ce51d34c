"""Chu-Liu/Edmonds: the best forest in which every node has at most one head."""

import numpy as np


def best_heads(scores: np.ndarray) -> list[int]:
    """Each node's head in the acyclic choice with the highest total. A root is its own head.

    `scores[i, j]` is for giving node `i` the head `j`; the diagonal, which must be finite, is for being a root.
    Best heads are followed until they reach a root or close a cycle, which becomes a new node: O(nodes²) in all.
    """
    count = len(scores)
    ground, size = count, 2 * count + 1  # every root hangs from `ground`; the contracted cycles come after it
    nodes, everything = np.arange(count), np.arange(size)
    weights = np.full((size, size), -np.inf)
    weights[:count, :count] = scores
    weights[nodes, ground], weights[nodes, nodes] = scores.diagonal(), -np.inf
    edges = everything[:, None] * size + everything  # the original edge behind each weight

    chosen: dict[int, int] = {}
    inside: dict[int, int] = {}
    new = ground
    for start in range(count):
        node, path = start, []
        while node != ground and node not in chosen:
            head = int(weights[node].argmax())
            chosen[node] = int(edges[node, head])
            weights[node] -= weights[node, head]  # now the cost of choosing another head
            path.append(node)
            if head in path:
                cycle, path = np.array(path[path.index(head) :]), path[: path.index(head)]
                head = new = new + 1
                for table, origins in ((weights, edges), (weights.T, edges.T)):
                    best = cycle[table[cycle].argmax(0)]
                    table[new], origins[new] = table[best, everything], origins[best, everything]
                weights[:, cycle] = weights[new, new] = -np.inf
                inside.update(dict.fromkeys(cycle.tolist(), new))
            node = head
    return _expand(chosen, inside, count)


def _expand(chosen: dict[int, int], inside: dict[int, int], count: int) -> list[int]:
    """Open the cycles from the outside in: the edge that leaves a cycle replaces that of the member it starts at."""
    heads, replaced = list(range(count)), set()
    for node in sorted(chosen, reverse=True):
        if node not in replaced:
            member, head = divmod(chosen[node], 2 * count + 1)
            heads[member] = member if head == count else head
            while member != node:
                replaced.add(member)
                member = inside[member]
    return heads
