"""The fast path, traced but without code generation, which would take minutes on a CPU."""

import copy
import pickle

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from tiny import plain_trainer, tiny_model_and_data
from torch._dynamo.testing import CompileCounter
from torch._dynamo.utils import counters
from torch.nn import functional as F

from lightning_gsir.nn.arrangement import Arrangement, Room, rooms_for

CONFIGS = ["mart", "transformer_xl", "structure_aware"]


@pytest.fixture
def compiler():
    torch.compiler.reset()
    counters.clear()
    with torch.compiler.set_stance(force_backend=(counter := CompileCounter())):
        yield counter


def pair(config, corpus, *options):
    """A model on the fast path, one with the same weights off it, and their data."""
    fast, data = tiny_model_and_data(config, corpus, "--model.compiled=true", "--model.dropout=0", *options)
    eager = copy.deepcopy(fast)
    eager.compiled = False
    data.setup("fit")
    return fast, eager, data


def loss_and_gradients(model, batch):
    loss = model.train().batch_loss(batch)
    return loss, torch.autograd.grad(loss, list(model.parameters()), materialize_grads=True, allow_unused=True)


@pytest.mark.parametrize("config", ["mart", *(pytest.param(name, marks=pytest.mark.slow) for name in CONFIGS[1:])])
def test_one_graph_trains_on_every_size_and_one_decodes_with_the_eager_results(config, small_demo, compiler):
    fast, eager, data = pair(config, small_demo, "--data.batch_size=3", "--model.layers=2")
    fast.calibrate(data)
    assert 1 < len(fast.fast_path.rooms) <= 8
    for batch in data.train_dataloader():
        torch.testing.assert_close(loss_and_gradients(fast, batch), loss_and_gradients(eager, batch))
    assert compiler.frame_count == 1

    batch = data.collate(data.splits["train"][:5], False)
    for fast.beams in 3, 1:
        eager.beams = fast.beams
        assert fast.eval().predict_step(batch) == eager.eval().predict_step(batch)
    assert compiler.frame_count <= 3 and not counters["graph_break"]
    assert pickle.loads(pickle.dumps(fast)).fast_path.rooms == fast.fast_path.rooms


@pytest.mark.parametrize("config", CONFIGS)
def test_filler_changes_no_logit_or_gradient(config, small_demo):
    _, model, data = pair(config, small_demo, "--model.layers=2")
    batch = data.collate(data.splits["train"][:3], True)

    def results(room):
        logits = model.network(Arrangement.of(batch, room))[: len(batch.tokens)]
        return logits, torch.autograd.grad(logits.square().mean(), list(model.parameters()), allow_unused=True)

    expected, needed = results(None), np.array(Room.needed_by(batch))
    for spare in np.random.default_rng(0).integers(0, 4, (6, len(needed))):
        torch.testing.assert_close(results(Room(*(needed + spare).tolist())), expected)


@given(st.lists(st.lists(st.integers(1, 500), min_size=12, max_size=12), min_size=1, max_size=30))
def test_a_few_rooms_hold_all_the_batches_that_they_were_made_for(sizes):
    rooms = rooms_for(needs := [Room(*own) for own in sizes], 8)
    assert len(rooms) <= 8 and all(any(room.holds(needed) for room in rooms) for needed in needs)


@pytest.mark.parametrize("config", CONFIGS)
def test_no_mask_rules_out_fused_attention(config, small_demo, monkeypatch):
    _, model, data = pair(config, small_demo)
    strides, attention = [], F.scaled_dot_product_attention

    def watched(query, key, value, mask, dropout):
        strides.append({tensor.stride(-1) for tensor in (query, key, value, mask) if tensor.shape[-1] > 1})
        return attention(query, key, value, mask, dropout)

    monkeypatch.setattr(F, "scaled_dot_product_attention", watched)
    model.loss(data.collate(data.splits["train"], True))
    model.generate(data.collate(data.splits["train"], False))
    assert set.union(*strides) == {1}


def test_a_checkpoint_opens_off_the_fast_path(small_demo, tmp_path):
    model, data = tiny_model_and_data("mart", small_demo, "--model.compiled=true")
    with torch.compiler.set_stance("force_eager"):
        (trainer := plain_trainer(max_epochs=1, enable_checkpointing=False)).fit(model, data)
    trainer.save_checkpoint(tmp_path / "model.ckpt")
    assert model.takes_fast_path and not type(model).load_from_checkpoint(tmp_path / "model.ckpt").takes_fast_path
