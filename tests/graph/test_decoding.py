from graphlib import CycleError, TopologicalSorter
from itertools import product

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from lightning_gsir.modules.flow_graph.joint.acyclic import likely_edges
from lightning_gsir.modules.flow_graph.paper.arborescence import best_heads


def square(elements, largest):
    return st.integers(1, largest).flatmap(lambda n: arrays(float, (n, n), elements=elements, fill=st.nothing()))


def has_cycle(edges):
    order = TopologicalSorter()
    for source, target in edges:
        order.add(target, source)
    try:
        order.prepare()
    except CycleError:
        return True
    return False


def is_forest(heads):
    return not has_cycle((node, head) for node, head in enumerate(heads) if node != head)


@settings(max_examples=120)
@given(square(st.integers(-9, 9), largest=5), st.sampled_from([0, 50]))
def test_the_arborescence_equals_brute_force(scores, root_cost):
    nodes = range(len(scores))
    scores = scores - root_cost * np.eye(len(scores))  # dear roots force cycles within cycles
    rows = scores.tolist()

    def total(heads):
        return sum(row[head] for row, head in zip(rows, heads, strict=True))

    best = next(filter(is_forest, sorted(product(nodes, repeat=len(nodes)), key=total, reverse=True)))
    heads = best_heads(scores)
    assert is_forest(heads)
    assert total(heads) == total(best)


def test_a_large_arborescence_equals_the_spanning_tree_of_symmetric_scores():
    from scipy.sparse.csgraph import minimum_spanning_tree

    costs = np.random.default_rng(0).uniform(1, 2, (120, 120))
    costs = costs + costs.T
    np.fill_diagonal(costs, 1000)
    heads = best_heads(-costs)
    assert is_forest(heads)
    assert np.isclose(costs[range(120), heads].sum(), 1000 + minimum_spanning_tree(costs).sum())


@given(square(st.floats(0, 1), largest=7))
def test_likely_edges_have_no_cycle_and_leave_out_only_what_would_close_one(probabilities):
    edges = likely_edges(probabilities, 0.2, 0.5)
    assert not has_cycle(edges)
    assert all(probabilities[edge] > 0.2 for edge in edges)
    for edge in map(tuple, np.argwhere(probabilities > 0.5)):
        assert edge in edges or has_cycle([*edges, edge])


def test_a_further_head_needs_more_than_the_first():
    probabilities = np.array([[0, 0.9, 0.6, 0.3], [0.8, 0, 0.3, 0], [0, 0, 0, 0.1], [0, 0, 0, 0]])
    assert likely_edges(probabilities, 0.2, 0.5) == [(0, 1), (0, 2), (1, 2)]
