"""The network against the paper's equations, written out for one change at a time."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from lightning_gsir.datamodules.changes import pack_changes
from lightning_gsir.modules.retriever.joint_network import JointEmbedding, sample_negatives, triplet_loss
from lightning_gsir.schema import Recipe

WIDTH = 6


def network(**switches):
    torch.manual_seed(0)
    return JointEmbedding(30, WIDTH, word_width=5, text_width=4, joint_width=3, **switches).double()


def encode(phrase):
    return [1 + ord(letter) % 26 for letter in phrase]


def affine(layer, x):
    return layer.weight @ x + layer.bias


def gated(unit, x):
    h = affine(unit.project, x) * torch.sigmoid(affine(unit.gate, affine(unit.project, x)))  # eqs. 2 and 6
    return h / h.square().sum().sqrt()  # eqs. 3 and 7


def bilstm(net, phrase):
    if not phrase or not net.uses_triple:
        return torch.zeros(4).double()
    outputs, _ = net.lstm(net.words(torch.tensor(encode(phrase))))
    return torch.cat([outputs[-1, :2], outputs[0, 2:]])


def state(net, changes, before, index):
    change = changes[index]
    h_o, h_d = (
        state(net, changes, before, source) if net.uses_flow and source is not None else bilstm(net, phrase)
        for phrase, source in ((change.object, change.object_from), (change.destination, change.destination_from))
    )
    h_before = affine(net.before, before[index] * net.uses_before)  # eq. 4
    joined = torch.cat([bilstm(net, change.action), h_o, h_d, h_before])
    return affine(net.state_out, affine(net.state_hidden, joined).relu())  # eq. 5


def batched(net, recipes, before):
    changes, row_of = pack_changes(recipes, encode)
    rows = torch.tensor([row_of[key] for key in sorted(row_of)])
    return net.embed_changes(changes, torch.cat(before)[rows.argsort()])[rows]


@st.composite
def recipes(draw):
    """Flows that also point backwards in the list."""
    order = draw(st.permutations(range(draw(st.integers(1, 6)))))
    phrases = st.text("abc", min_size=1, max_size=3)
    changes = {}
    for position, index in enumerate(order):
        source = st.sampled_from([None, *order[:position]])
        changes[index] = {"action": draw(phrases), "object": draw(phrases), "destination": draw(st.none() | phrases)}
        changes[index] |= {"object_from": draw(source), "destination_from": draw(source)}
    return Recipe(id="a", changes=[changes[index] for index in range(len(order))])


def test_pictures_follow_equations_1_to_3():
    net, picture = network(), torch.randn(WIDTH).double()
    expected = gated(net.picture_embedding, affine(net.after[2], affine(net.after[0], picture).relu()))
    torch.testing.assert_close(net.embed_pictures(picture[None])[0], expected)


@given(st.lists(recipes(), min_size=1, max_size=3), st.booleans(), st.booleans(), st.booleans())
def test_batched_changes_equal_a_plain_loop_over_equations_4_to_7(batch, triple, uses_before, flow):
    net = network(triple=triple, before=uses_before, flow=flow)
    before = [torch.randn(len(recipe.changes), WIDTH).double() for recipe in batch]
    looped = [
        gated(net.change_embedding, state(net, recipe.changes, pictures, index))
        for recipe, pictures in zip(batch, before, strict=True)
        for index in range(len(recipe.changes))
    ]
    results = batched(net, batch, before), torch.stack(looped)
    torch.testing.assert_close(*results)
    direction, weights = torch.randn_like(results[0]), list(net.parameters())
    torch.testing.assert_close(*(torch.autograd.grad(r, weights, direction, materialize_grads=True) for r in results))


@pytest.mark.parametrize(("flow", "reached"), [(True, [True, False, True, True]), (False, [False, False, False, True])])
def test_gradients_reach_earlier_changes_along_the_flow(flow, reached):
    sources = [{}, {}, {"object_from": 0}, {"destination_from": 2}]
    recipe = Recipe(id="a", changes=[{"action": "a", "object": "b"} | source for source in sources])
    before = torch.randn(4, WIDTH).double().requires_grad_()
    batched(network(flow=flow), [recipe], [before])[3, 0].backward()
    assert before.grad.any(1).tolist() == reached


def test_the_loss_follows_equations_8_and_9():
    torch.manual_seed(0)
    changes, pictures = torch.nn.functional.normalize(torch.randn(2, 5, 3), dim=2)
    j, k = [1, 2, 3, 4, 0], [3, 3, 0, 1, 2]
    d = [[(change - picture).square().sum().sqrt().item() for picture in pictures] for change in changes]
    expected = sum(max(d[i][i] - d[i][j[i]] + 0.1, 0) + max(d[i][i] - d[k[i]][i] + 0.1, 0) for i in range(5))
    assert triplet_loss(changes, pictures, torch.tensor([j, k]), 0.1).item() == pytest.approx(expected)
    assert triplet_loss(changes, pictures, torch.full((2, 5), -1), 0.1) == 0


@given(st.lists(st.integers(0, 2), min_size=1, max_size=8), st.integers(0, 99))
def test_a_negative_is_never_the_positives_own_picture(pictures, seed):
    identity = torch.tensor(pictures)
    negatives = sample_negatives(identity[:, None] == identity, torch.Generator().manual_seed(seed))
    if len(set(pictures)) == 1:
        assert (negatives == -1).all()
    else:
        assert (negatives >= 0).all() and (identity[negatives] != identity).all()
