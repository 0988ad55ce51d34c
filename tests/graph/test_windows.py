from collections import Counter
from unittest.mock import patch

import numpy as np
from flow_graphs import graphs
from hypothesis import example, given
from hypothesis import strategies as st

from lightning_gsir.graph.tags import can_be_tagged
from lightning_gsir.modules.flow_graph import windows
from lightning_gsir.modules.flow_graph.windows import MARGIN, SIZE, entity_windows
from lightning_gsir.schema import Entity


@given(st.integers(1, 2000))
@example(SIZE)
@example(SIZE + 1)
def test_each_entity_is_decided_once_and_among_its_neighbours(count):
    starts = np.random.default_rng(count).permutation(count)
    windows = list(entity_windows([Entity(start=start, end=start + 1, type="F") for start in starts.tolist()]))
    assert sorted(np.concatenate([shown[decided] for shown, decided in windows])) == list(range(count))
    assert (len(windows) == 1) == (count <= SIZE)
    for shown, decided in windows:
        own = starts[shown[decided]]
        assert len(shown) <= SIZE and list(shown) == sorted(shown)
        assert set(starts[shown]) >= set(range(max(own.min() - MARGIN, 0), min(own.max() + MARGIN + 1, count)))


@given(graphs(), st.integers(1, 4), st.integers(1, 6))
def test_training_pieces_keep_every_word_and_entity_and_the_edges_within_them(graph, entities, words):
    def named(graph):
        texts = [(*graph.words[entity.start : entity.end], entity.type) for entity in graph.entities]
        return texts, Counter((texts[edge.source], texts[edge.target], edge.label) for edge in graph.edges)

    with patch.multiple(windows, _PIECE_ENTITIES=entities, _PIECE_WORDS=words):
        pieces = windows.training_pieces(graph)
    assert [word for piece in pieces for word in piece.words] == graph.words
    assert [text for piece in pieces for text in named(piece)[0]] == named(graph)[0]
    assert sum((named(piece)[1] for piece in pieces), Counter()) <= named(graph)[1]
    assert all(len(piece.entities) <= entities and can_be_tagged(piece) for piece in pieces)
    assert windows.training_pieces(graph) == [graph]
