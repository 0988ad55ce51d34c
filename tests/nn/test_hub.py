import socket

import pytest
from huggingface_hub import constants, hf_hub_download

from lightning_gsir.errors import UserError
from lightning_gsir.nn.hub import fetching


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


def test_a_missing_package_is_named(tmp_path):
    with pytest.raises(UserError, match=r"needs a package .*'not_installed'"), fetching(str(tmp_path)):
        import not_installed  # noqa: F401
