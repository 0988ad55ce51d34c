import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st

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
