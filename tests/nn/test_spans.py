from itertools import combinations, pairwise, product

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from lightning_gsir.modules.segmenter.spans import align_in_order, best_spans, change_points
from lightning_gsir.modules.segmenter.temporal import span_quality


def tilings(rows):
    return (list(pairwise((0, *cuts, rows))) for n in range(rows) for cuts in combinations(range(1, rows), n))


def stretches(lengths, noise=0.3):
    random = np.random.default_rng(0)
    means = random.normal(size=(len(lengths), 32)).repeat(lengths, axis=0)
    return torch.from_numpy(means + noise * random.normal(size=means.shape))


@given(st.integers(1, 7), st.integers(1, 7), st.booleans(), st.integers(0, 1000))
def test_best_spans_equal_brute_force(rows, longest, gaps, seed):
    gains = np.random.default_rng(seed).normal(size=(rows, longest))
    choices = [tiling for tiling in tilings(rows) if all(end - start <= longest for start, end in tiling)]
    if gaps:
        masks = {count: list(product((0, 1), repeat=count)) for count in range(rows + 1)}
        choices = [[span for span, kept in zip(t, m, strict=True) if kept] for t in choices for m in masks[len(t)]]
    best = max(choices, key=lambda spans: sum(gains[end - 1, end - start - 1] for start, end in spans))
    assert best_spans(gains, gaps) == best


@given(st.integers(1, 4), st.integers(0, 4), st.integers(0, 1000))
def test_alignment_equals_brute_force(items, spare, seed):
    affinity = np.random.default_rng(seed).normal(size=(items, rows := items + spare))
    choices = (tiling for tiling in tilings(rows) if len(tiling) == items)
    best = max(choices, key=lambda spans: sum(own[a:b].sum() for own, (a, b) in zip(affinity, spans, strict=True)))
    assert align_in_order(affinity, torch.ones(rows, 2), 1.0) == best


def test_alignment_without_affinity_follows_the_pictures():
    assert align_in_order(np.zeros((3, 30)), stretches([5, 18, 7]), 1.0) == [(0, 5), (5, 23), (23, 30)]


@pytest.mark.parametrize("lengths", [[10, 50], [8, 30, 12, 20, 9], [1500, 600, 900]])
def test_change_points_find_how_many_stretches_there_are(lengths):
    found = change_points(stretches(lengths), sum(lengths) / 2)
    assert found == list(pairwise(np.cumsum([0, *lengths]) / 2))


@pytest.mark.parametrize("rows", [1, 40])
def test_a_still_video_is_one_step(rows):
    assert change_points(torch.full((rows, 4), 0.1), 20.0) == [(0, 20)]


def test_a_whole_step_is_worth_more_than_its_halves():
    whole, *halves = span_quality(torch.tensor([0, 0, 5]), torch.tensor([10, 5, 10]), torch.tensor([[0.0, 10.0]]))
    assert whole == 1 and 0 < sum(halves) < 0.5
