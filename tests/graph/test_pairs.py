from flow_graphs import graph_of, graphs
from hypothesis import assume, given
from hypothesis import strategies as st

from lightning_gsir.graph.tags import tag_numbers, tagged_entities
from lightning_gsir.modules.flow_graph.pairs import EntityPairs

TYPES = ["Ac", "F", "I"]


@given(graphs())
def test_tags_give_back_the_entities(graph):
    assert tagged_entities(tag_numbers(graph, TYPES), TYPES) == graph.entities


@given(graphs(), st.randoms())
def test_what_lies_between_two_entities_equals_a_plain_count_in_any_order(graph, random):
    assume(graph.entities)
    random.shuffle(entities := graph.entities)
    pairs = EntityPairs(graph, TYPES)
    for i, source in enumerate(entities):
        for j, target in enumerate(entities):
            low, high = sorted((source.start, target.start))
            between = [k for k, entity in enumerate(entities) if low < entity.start < high]
            assert pairs.like_target_between[i, j] == sum(entities[k].type == target.type for k in between)
            assert pairs.like_source_between[i, j] == sum(entities[k].type == source.type for k in between)
            assert pairs.named_between[i, j] == any(pairs.match[i, k] for k in between)


def test_names_match_by_their_stems():
    graph = graph_of("red_onions/F Red_onion/F onion/F red_wine/F salt/F")
    assert EntityPairs(graph, TYPES).match[0].tolist() == [0, 3, 2, 1, 0]
