"""The precision that a run takes when the user names none."""

import pytest
import torch

from lightning_gsir.nn import devices
from lightning_gsir.training import lightning_cli
from lightning_gsir.training.configs import read_config


@pytest.mark.parametrize(
    ("width", "device", "trained_in", "precision"),
    [
        (128, "cpu", None, "32-true"),
        (256, "cpu", None, "bf16-mixed"),
        (128, "cuda", None, "bf16-mixed"),
        (128, "cpu", "bf16-mixed", "bf16-mixed"),
    ],
)
def test_a_new_narrow_mart_on_a_cpu_goes_without_bf16(small_demo, monkeypatch, width, device, trained_in, precision):
    monkeypatch.setattr(devices, "fast_type", lambda _: torch.bfloat16)
    monkeypatch.setattr(lightning_cli, "best_device", lambda: torch.device(device))
    options = [f"--data.path={small_demo}", f"--model.width={width}", "--model.heads=2", "--data.encoder=pixels"]
    setup = lightning_cli.Setup([read_config("mart")], options)
    model = setup.classes["model"](setup.datamodule.spec, **setup.model_options)
    assert setup.trainer_options(model, trained_in)["precision"] == precision
