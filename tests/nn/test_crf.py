from collections import Counter
from itertools import product

import pytest
import torch
from flow_graphs import graph_of
from hypothesis import given
from hypothesis import strategies as st

from lightning_gsir.graph.tags import can_be_tagged, likely_entities, tagged_entities
from lightning_gsir.modules.flow_graph.crf import Crf, entity_probabilities, log_partition, viterbi
from lightning_gsir.modules.flow_graph.joint.span_tagger import SpanTagger, span_probabilities


@given(st.integers(1, 6), st.integers(1, 3), st.integers(0, 10**6), st.sampled_from([1, 40]))
def test_viterbi_and_the_partition_equal_brute_force(words, tags, seed, scale):
    torch.manual_seed(seed)
    emissions, transitions = (scale * torch.randn(words, tags)).requires_grad_(), scale * torch.randn(tags, tags)
    paths = torch.tensor(list(product(range(tags), repeat=words)))
    scores = emissions[torch.arange(words), paths].sum(1) + transitions[paths[:, :-1], paths[:, 1:]].sum(1)
    assert viterbi(emissions, transitions) == paths[scores.argmax()].tolist()
    found, expected = log_partition(emissions, transitions), scores.logsumexp(0)
    torch.testing.assert_close(found, expected)
    gradients = [torch.autograd.grad(value, emissions) for value in (found, expected)]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)


def test_the_probabilities_of_all_well_formed_taggings_sum_to_one():
    torch.manual_seed(0)
    text, crf, emissions, total = graph_of("a b\nc"), Crf(["F"]), torch.randn(3, 3), 0
    for tags in product((0, 1), (0, 1, 2), (0, 1)):
        if tags[:2] != (0, 2):
            total += (-crf.loss(emissions, text.model_copy(update={"entities": tagged_entities(tags, ["F"])}))).exp()
    torch.testing.assert_close(total, torch.tensor(1.0))


@given(st.integers(1, 4), st.integers(0, 10**6))
def test_the_probabilities_of_entities_equal_brute_force(words, seed):
    torch.manual_seed(seed)
    text, crf = graph_of(" ".join("a" * words)), Crf(["0", "1"])
    crf.transitions.data.normal_()
    emissions, transitions = crf._constrained(2 * torch.randn(words, 5), text)
    paths = torch.tensor(list(product(range(5), repeat=words)))
    scores = emissions[torch.arange(words), paths].sum(1) + transitions[paths[:, :-1], paths[:, 1:]].sum(1)
    expected = Counter()
    for path, probability in zip(paths.tolist(), scores.softmax(0).tolist(), strict=True):
        for entity in tagged_entities(path, ["0", "1"]) if probability else ():
            expected[entity.start, entity.end, int(entity.type)] += probability
    found = entity_probabilities(emissions, transitions, 0.1)
    assert found == pytest.approx({span: value for span, value in expected.items() if value >= 0.1}, abs=1e-5)


def test_of_two_likely_entities_that_overlap_the_likelier_is_kept():
    found = likely_entities({(3, 4, 0): 0.9, (0, 1, 0): 0.45, (0, 2, 0): 0.55, (2, 3, 0): 0.1}, ["F"], 0.3)
    assert [(entity.start, entity.end) for entity in found] == [(0, 2), (3, 4)]


def test_the_span_tagger_offers_only_spans_within_a_line():
    scores = SpanTagger(4, types=1, longest=3, dropout=0)(torch.randn(3, 4), graph_of("a b\nc"))
    assert set(span_probabilities(scores.exp(), 1e-9)) == {(0, 1, 0), (0, 2, 0), (1, 2, 0), (2, 3, 0)}


def test_no_entity_runs_on_into_the_next_line():
    text = graph_of("a b\nc d")
    text.entities = Crf(["F"]).decode(torch.tensor([[0.0, 1, 9]] * 4), text)
    assert [(entity.start, entity.end) for entity in text.entities] == [(0, 2), (2, 4)]
    assert can_be_tagged(text)
