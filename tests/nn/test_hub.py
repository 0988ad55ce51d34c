import socket
from unittest.mock import Mock

import pytest
from huggingface_hub import constants, get_session, hf_hub_download

from lightning_gsir.errors import UserError
from lightning_gsir.features.names import load_encoder
from lightning_gsir.nn.hub import fetching, from_hub


def test_with_no_network_a_download_fails_at_once_with_one_message(tmp_path, monkeypatch):
    with socket.socket() as deaf:  # bound but not listening, so it refuses every connection
        deaf.bind(("127.0.0.1", 0))
        endpoint = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        monkeypatch.setattr(constants, "ENDPOINT", endpoint)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr("time.sleep", lambda seconds: pytest.fail("it waited to try again"))
        with pytest.raises(UserError, match=r"'some/model' is not cached.*no connection"), fetching("some/model"):
            hf_hub_download("some/model", "config.json", cache_dir=tmp_path, endpoint=endpoint)
    assert not constants.HF_HUB_OFFLINE


MODEL = "sentence-transformers/all-MiniLM-L6-v2"


def test_what_is_cached_loads_without_the_network_or_its_kernels(monkeypatch):
    def load():
        load_encoder("resnet18.a1_in1k")
        return [from_hub(kind, MODEL) for kind in ("AutoConfig", "AutoTokenizer", "AutoModel")]

    load()
    monkeypatch.setattr(type(get_session()._transport), "handle_request", network := Mock(side_effect=ConnectionError))
    monkeypatch.setattr("transformers.modeling_utils.kernelize", network)
    _, tokenizer, model = load()
    model.train().eval()
    assert not network.called and not model.use_kernels and tokenizer.tokenize("salt") == ["salt"]


def test_a_cached_config_does_not_pass_for_a_cached_tokenizer(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    from_hub("AutoConfig", MODEL)
    assert from_hub("AutoTokenizer", MODEL).tokenize("salt") == ["salt"]


def test_a_missing_package_is_named(tmp_path):
    with pytest.raises(UserError, match=r"needs a package .*'not_installed'"), fetching(str(tmp_path)):
        import not_installed  # noqa: F401
