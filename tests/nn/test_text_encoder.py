import pytest
import torch
from flow_graphs import write_tiny_encoder
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoModel, AutoTokenizer

from lightning_gsir.errors import UserError
from lightning_gsir.modules.flow_graph.joint.text_encoder import TextEncoder, describe_encoder


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_tiny_encoder(tmp_path_factory.mktemp("encoder"))


@pytest.fixture(scope="module")
def encoder(folder):
    return TextEncoder(describe_encoder(folder), layers=None, frozen_layers=1, members=2, rank=2).eval()


def test_untrained_it_gives_the_mean_of_the_pretrained_models_tokens(folder, encoder):
    given = AutoTokenizer.from_pretrained(folder)("cut a leek", return_tensors="pt")
    tokens = AutoModel.from_pretrained(folder)(**given).last_hidden_state[0]
    expected = torch.stack([tokens[1:4].mean(0), tokens[4], tokens[5:9].mean(0)])
    torch.testing.assert_close(encoder(encoder.tokenize(["cut", "a", "leek"]), 0).vectors, expected, atol=2e-3, rtol=0)


@given(words=st.lists(st.text("abc1\u200b", max_size=40), min_size=1, max_size=12))
def test_every_token_of_a_text_of_any_length_is_read_once(encoder, words):
    tokens = encoder.tokenize(words)
    by_word = [encoder.tokenizer.encode(word, add_special_tokens=False).ids for word in words]
    assert tokens.ids.shape[1] <= 32
    assert tokens.ids.flatten()[tokens.places].tolist() == [token for ids in by_word for token in ids]
    assert tokens.word.tolist() == [number for number, ids in enumerate(by_word) for _ in ids]
    assert encoder(tokens, 0).vectors.isfinite().all()


def test_attention_between_words_is_the_models_own_in_the_sources_window(encoder):
    tokens = encoder.tokenize(["cut", "a", "leek"] * 9)
    maps = encoder.model(input_ids=tokens.ids, attention_mask=tokens.is_real, output_attentions=True).attentions
    words = torch.tensor([0, 2, 13, 14, 26])
    sources, targets, weights = encoder(tokens, 0).attention_among(words)
    assert len(tokens.ids) > 2 and len(words) < len(sources) < len(words) ** 2
    for source, target, found in zip(words[sources], words[targets], weights, strict=True):
        ours, theirs = (int((tokens.word == word).nonzero()[0]) for word in (source, target))
        window, position = divmod(int(tokens.places[ours]), tokens.ids.shape[1])
        expected = torch.cat([layer[window, :, position, position + theirs - ours] for layer in maps])
        torch.testing.assert_close(found.expm1() / 50, expected)


def test_a_member_trains_only_its_own_adapters_above_the_frozen_layers(encoder):
    encoder(encoder.tokenize(["cut", "it"]), member=1).vectors[0, 0].backward()
    trained = [name for name, weights in encoder.named_parameters() if weights.grad is not None]
    assert trained
    assert all(".layer.1." in name and name.endswith((".up.1", ".down.1")) for name in trained)


def test_a_folder_that_holds_no_model_is_a_clear_error(tmp_path):
    with pytest.raises(UserError, match="pretrained model"):
        describe_encoder(str(tmp_path))
