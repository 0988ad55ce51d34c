import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from lightning_gsir.metrics.bootstrap import paired_interval
from lightning_gsir.metrics.retrieval import RecallAndMedianRank, chance, dot, rank, rank_in_two_stages


def scores_of(ranks):
    metric = RecallAndMedianRank()
    metric.update(torch.as_tensor(ranks))
    return {name: value.item() for name, value in metric.compute().items()}


@given(st.sampled_from([1, 7, 600]), st.sampled_from([1, 9, 64, 65, 2500]), st.integers(0, 99))
def test_tiled_ranking_equals_counting_in_the_whole_matrix(queries, pictures, seed):
    torch.manual_seed(seed)
    query, gallery = torch.randint(-9, 9, (queries, 4)).float(), torch.randint(-9, 9, (pictures, 4)).float()
    answers, scores = torch.randint(pictures, (queries,)), query @ gallery.T
    ranks, top = rank(query, gallery, answers)
    assert ranks.tolist() == (scores >= scores.gather(1, answers[:, None])).sum(1).tolist()
    assert torch.equal(scores.gather(1, top), scores.topk(min(10, pictures)).values)


@given(st.sampled_from([1, 20]), st.sampled_from([3, 40, 200]), st.integers(0, 99))
def test_two_stages_order_the_candidates_exactly_and_leave_the_rest(queries, candidates, seed):
    torch.manual_seed(seed)
    query, rough, gallery = (torch.randn(count, 4, dtype=torch.float64) for count in (queries, queries, 200))
    answers = torch.randint(200, (queries,))
    ranks, top = rank_in_two_stages(query, rough, gallery, answers, dot, candidates, top=3)
    first = rough @ gallery.T
    is_candidate = first >= first.topk(candidates).values[:, -1:]
    order = torch.where(is_candidate, 100 + query @ gallery.T, first).argsort(descending=True)
    assert ranks.tolist() == ((order == answers[:, None]).int().argmax(1) + 1).tolist()
    assert torch.equal(top, order[:, :3])


@pytest.mark.parametrize("value", [0.0, 0.37, float("nan")])
def test_a_constant_model_scores_no_better_than_chance(value):
    vector = value * torch.linspace(-1, 3, 129)
    ranks, _ = rank(vector.repeat(301, 1), vector.repeat(301, 1), torch.arange(301))
    assert scores_of(ranks) == {"r1": 0, "r5": 0, "r10": 0, "medr": 301}
    vectors = vector.repeat(301, 1)
    assert rank_in_two_stages(vectors[:20], vectors[:20], vectors, torch.arange(20), dot, 50)[0].min() >= 50


def test_recalls_and_the_median():
    assert scores_of([1, 5, 6, 11]) == {"r1": 25, "r5": 50, "r10": 75, "medr": 5.5}


@pytest.mark.parametrize("gallery", [3, 180])
def test_chance_is_the_score_of_every_rank_once(gallery):
    assert chance(gallery) == pytest.approx(scores_of(range(1, gallery + 1)))


def test_the_bootstrap_is_paired():
    theirs = {str(recipe): (10.0 * recipe, 2) for recipe in range(20)}
    steady_gain = {name: (hits + 6, count) for name, (hits, count) in theirs.items()}
    assert paired_interval(steady_gain, theirs) == pytest.approx((3, 3, 3))
    reordered = dict(zip(theirs, reversed(theirs.values()), strict=True))
    difference, low, high = paired_interval(reordered, theirs)
    assert difference == 0 and low == pytest.approx(-25, abs=2) and high == pytest.approx(25, abs=2)
    assert paired_interval({"a": (1, 1), "b": (1, 1)}, theirs) is None
