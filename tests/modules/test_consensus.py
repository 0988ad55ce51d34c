from collections import Counter
from math import exp, sqrt
from statistics import fmean, pvariance

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from lightning_gsir.modules.generator.consensus import choose_paragraph
from lightning_gsir.nn.attention import Cache
from lightning_gsir.nn.decoding import _drawn, sample
from lightning_gsir.text.tokenizers import EOS

sentences = st.lists(st.sampled_from("abc"), max_size=6).map(tuple)
steps = st.tuples(st.lists(sentences, min_size=1, max_size=4), st.lists(sentences, min_size=3, max_size=3))


def grams(paragraph, size):
    return Counter(words[i : i + size] for words in paragraph for i in range(len(words) - size + 1))


def rarity(gram):
    return sum(1 + "abc".index(word) / 3 for word in gram)


def expected_agreement(paragraph, references):
    total, lengths = 0, [sum(map(len, own)) for own in references]
    for size in 1, 2, 3, 4:
        ours, theirs = grams(paragraph, size), [grams(own, size) for own in references]
        gain = fmean(sum(min(n, own[g], 4) * own[g] * rarity(g) ** 2 for g, n in ours.items()) for own in theirs)
        total += gain and gain / sqrt(sum((n * rarity(gram)) ** 2 for gram, n in ours.items()))
    return total * exp(-((sum(map(len, paragraph)) - fmean(lengths)) ** 2) / (2 * (pvariance(lengths) + 36)))


@given(st.lists(steps, min_size=1, max_size=3))
def test_no_other_last_sentence_agrees_better(samples):
    candidates, references = zip(*samples, strict=True)
    *before, last = (
        step[k] for step, k in zip(candidates, choose_paragraph(candidates, references, rarity), strict=True)
    )
    scores = {
        words: expected_agreement([*before, words], list(zip(*references, strict=True))) for words in candidates[-1]
    }
    assert scores[last] == pytest.approx(max(scores.values()), abs=1e-6)


@pytest.mark.parametrize("width", [9, 32, 100])
def test_drawing_by_blocks_equals_a_running_sum_and_never_takes_an_impossible_token(width):
    torch.manual_seed(0)
    logits = torch.randn(5, width).masked_fill(torch.rand(5, width) < 0.3, -torch.inf)
    rows, draws = torch.arange(5).repeat(100), 1 - torch.rand(500)
    draws[:5], draws[5:10] = 1, 2**-24
    sums = logits.double().softmax(1).cumsum(1)[rows]
    assert _drawn(logits.clone(), rows, draws).tolist() == (sums < draws[:, None] * sums[:, -1:]).sum(1).tolist()
    assert set(_drawn(logits * torch.nan, rows, draws)) == {EOS}


def test_a_group_draws_what_it_would_alone():
    table = torch.randn(6, 9, 9, generator=torch.Generator().manual_seed(0))

    def drawn(first, end, groups=None):
        cache = Cache(end - first, 12, "cpu", carried={"own": torch.arange(first, end)})
        return sample(lambda tokens, cache: table[cache.carried["own"], tokens], cache, 20, 0.8, groups)

    assert drawn(0, 6, [1, 3, 2]) == drawn(0, 1) + drawn(1, 4) + drawn(4, 6) != drawn(0, 6)
