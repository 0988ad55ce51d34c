from collections import Counter
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional as F

from lightning_gsir.modules.generator.embedding import Sizes
from lightning_gsir.modules.generator.papers.structure_aware_network import EPSILON, Adjacency
from lightning_gsir.modules.generator.papers.transformer_xl_layer import RelativeAttention
from lightning_gsir.nn.attention import Attention, Cache, Layout
from lightning_gsir.nn.decoding import sample, search
from lightning_gsir.nn.kernels import fast_kernels, linear
from lightning_gsir.nn.layers import sinusoids
from lightning_gsir.nn.packing import Packed, Places
from lightning_gsir.text.tokenizers import BOS, EOS

SIZES = Sizes(10, 4, width=8, heads=2, dropout=0, clip_positions=3, text_positions=4)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def heads(x):
    return x.unflatten(-1, (2, 4)).transpose(0, 1)


@given(st.lists(st.integers(1, 70), min_size=1, max_size=4), st.integers(0, 5), st.randoms())
def test_packed_attention_equals_a_loop_over_sequences(lengths, first_word, random):
    attention = Attention(8, 2)
    rows = Packed.of(torch.randn(sum(lengths), 8), np.array(lengths))
    expected = []
    for x in rows.values.split(lengths):
        visible = torch.ones(len(x), len(x), dtype=torch.bool).tril() | (torch.arange(len(x)) < first_word)
        projected = (heads(layer(x)) for layer in (attention.query, attention.key, attention.value))
        expected.append(F.scaled_dot_product_attention(*projected, visible).transpose(0, 1).flatten(1))
    order = random.sample(range(sum(lengths)), sum(lengths))
    places = replace(rows.places, owner=rows.places.owner[order], slot=rows.places.slot[order])
    mixed = Packed(rows.values[order], places, rows.position[order])
    result = attention(mixed.values, mixed.values, Layout(mixed, mixed, first_word))
    torch.testing.assert_close(result, torch.cat(expected)[order])


def test_relative_attention_is_transformer_xls_sum():
    attention, x, positions = RelativeAttention(SIZES), torch.randn(4, 8), torch.tensor([-7, -2, 0, 2])
    attention.distance_bias.data.normal_()
    q, k, v = (heads(layer(x)) for layer in (attention.query, attention.key, attention.value))
    asking = Packed(x[2:], Places.even(1, 2, x), positions[2:])
    r = attention.distance(sinusoids(positions[2:, None] - positions, 8)).unflatten(-1, (2, 4))
    scores = q[:, 2:] @ k.mT + torch.einsum("hid,ijhd->hij", q[:, 2:] + attention.distance_bias, r)
    result = attention(x[2:], x, Layout(asking, Packed(x, Places.even(1, 4, x), positions)))
    torch.testing.assert_close(heads(result), (scores / 2).softmax(-1) @ v)


@pytest.mark.parametrize("forward_only", [False, True])
def test_the_matrices_and_step_vectors_are_equations_1_to_4(forward_only):
    counts, adjacency = np.array([3, 1, 4]), Adjacency(SIZES, forward_only)
    steps = Packed.of(torch.randn(8, 8), counts)
    items = steps if forward_only else Packed.of(torch.randn(7, 8), np.array([2, 0, 5]))
    matrix = adjacency.matrix(items, steps)
    assert matrix.isfinite().all() and not matrix[0, :, :, 3:].any()

    first = items.values[items.places.owner == 0]
    scores = heads(adjacency.query(first)) @ heads(adjacency.key(steps.values[:3])).mT / 2
    expected = scores.softmax(-1)
    if forward_only:
        expected = torch.full_like(scores, EPSILON)
        for i in range(2):
            expected[:, i, i + 1 :] = scores[:, i, i + 1 :].softmax(-1)
    torch.testing.assert_close(matrix[0, :, : len(first), :3], expected, atol=1e-7, rtol=1e-5)

    pairs = Places.of(items.places.lengths.numpy().repeat(counts), matrix)
    vectors = adjacency.weighted(items, matrix, steps.places, pairs)
    second_step = heads(vectors.values[pairs.owner == 1])
    torch.testing.assert_close(second_step, expected[:, :, 1, None] * heads(adjacency.value(first)))


def test_a_wide_beam_finds_the_best_sentence_where_greedy_search_does_not():
    table = torch.randn(40, 4, 9, 9).log_softmax(-1)  # sequence, place, token, next token

    def advance(tokens, cache):
        return table[cache.carried["sequence"], cache.written, tokens]

    def found(beams):
        return search(advance, Cache(40, 4, "cpu", carried={"sequence": torch.arange(40)}), beams)

    def mean_score(sequence, sentence):
        return np.mean([table[sequence, i, sentence[i], sentence[i + 1]] for i in range(len(sentence) - 1)])

    sentences = [[BOS, *words, EOS][:4] for length in range(4) for words in product((7, 8), repeat=length)]
    best = [max(sentences, key=lambda sentence: mean_score(sequence, sentence)) for sequence in range(40)]
    assert found(30) == best != found(1)


def test_samples_that_share_their_beginnings_keep_their_own_probabilities():
    table = torch.randn(2, 9, 9, 9)  # sequence, the token before the latest, the latest, the next
    asked = []

    def advance(tokens, cache):
        asked.append(len(tokens))
        before, cache.carried["before"] = cache.carried["before"], tokens
        return table[cache.carried["sequence"], before, tokens]

    def drawn():
        carried = {"sequence": torch.arange(2), "before": torch.zeros(2, dtype=int)}
        return sample(advance, Cache(2, 4, "cpu", carried=carried), copies=5000, temperature=0.7)

    found, allowed = drawn(), [EOS, 7, 8]
    assert asked == [2, 4, 8] and found == drawn()
    for sequence in range(2):
        counts = Counter(map(tuple, found[5000 * sequence :][:5000]))
        for sentence, count in counts.items():
            steps = zip((0, *sentence), sentence, sentence[1:], strict=False)
            shares = [(table[sequence, a, b, allowed] / 0.7).softmax(0)[allowed.index(c)] for a, b, c in steps]
            assert count / 5000 == pytest.approx(np.prod(shares), abs=0.025)


@pytest.mark.parametrize("rows", [0, 1, 2, 30])
def test_the_fast_linear_has_torchs_values_and_gradients(rows):
    inputs = [torch.randn(*shape, requires_grad=True) for shape in ((rows, 512), (520, 512), (520,))]
    ours, theirs, gradient = linear(*inputs), F.linear(*inputs), torch.randn(rows, 520)
    torch.testing.assert_close(
        *([y, *torch.autograd.grad(y, inputs, gradient)] for y in (ours, theirs)), atol=1e-3, rtol=1e-4
    )


def test_the_fast_dropout_drops_its_share_and_keeps_the_mean():
    with fast_kernels(torch.device("cpu"), on_cpu=True):
        dropped, kept = torch.nn.Dropout(0.1)(torch.ones(333, 333)), torch.nn.Dropout(0.1).eval()(torch.ones(9))
    assert (dropped == 0).float().mean() == pytest.approx(0.1, abs=0.005)
    assert dropped.mean() == pytest.approx(1, abs=0.005)
    assert kept.eq(1).all()
