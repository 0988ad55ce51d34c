"""Fine-tuning on more frames than the encoder's activations have room for."""

import pytest
import torch
from tiny import plain_trainer, tiny_model_and_data
from torch import nn

from lightning_gsir.features.pixels import PixelEncoder
from lightning_gsir.nn import chunks
from lightning_gsir.nn.kernels import fast_kernels


@pytest.fixture
def encoder(monkeypatch):
    """Three pictures make a chunk. The last layer is large enough for the CPU's own kernels."""
    monkeypatch.setattr(chunks, "_PIXELS_AT_ONCE", 3 * 16 * 16)
    torch.manual_seed(0)
    return nn.Sequential(nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.GELU(), nn.Flatten(), nn.Linear(784, 400)).eval()


@pytest.mark.parametrize("pictures", [1, 3, 10, 300])
@pytest.mark.parametrize(("mixed", "error"), [(False, 1e-5), (True, 1e-2)])
def test_the_gradient_is_that_of_one_pass(encoder, pictures, mixed, error):
    pixels = torch.rand(pictures, 3, 16, 16)
    expected = torch.autograd.grad(encoder(pixels).square().mean(), encoder.parameters())
    with torch.autocast("cpu", enabled=mixed), fast_kernels(pixels.device, True):
        loss = chunks.encode_in_chunks(encoder, pixels, cpu_kernels=True).square().mean()
    for found, true in zip(torch.autograd.grad(loss, encoder.parameters()), expected, strict=True):
        assert (found - true).norm() < error * true.norm()


def test_no_activation_is_kept_for_the_backward_pass(encoder):
    kept, pixels = [], torch.rand(10, 3, 16, 16)
    with torch.autograd.graph.saved_tensors_hooks(lambda tensor: kept.append(tensor.numel()), lambda _: None):
        assert chunks.encode_in_chunks(encoder, pixels).requires_grad
    assert sum(kept) <= pixels.numel()


def test_a_generator_gives_its_encoder_few_frames_of_a_clip_and_few_at_once(encoder, small_demo, monkeypatch, tmp_path):
    def with_weights(self, pretrained=True):
        self.network, self.width = encoder, 400

    monkeypatch.setattr(PixelEncoder, "__init__", with_weights)
    options = ["--data.finetune=true", "--data.encoder=pixels", "--data.fps=30", f"--data.cache={tmp_path}"]
    model, data = tiny_model_and_data("mart", small_demo, *options, "--data.batch_size=1")
    seen = []
    encoder.register_forward_pre_hook(lambda _, inputs: seen.append(len(inputs[0])))
    plain_trainer(max_steps=1, limit_val_batches=0, enable_checkpointing=False).fit(model, data)
    assert max(seen) == 3 and not list(tmp_path.rglob("*.npy"))
    recipes = data.splits["train"][:1]
    assert data.collate(recipes, True).clip_lengths.max() == 8
    data.adopt(model.spec | {"clip_frames": None})  # as in a run of 0.4.0
    assert data.collate(recipes, True).clip_lengths.max() > 8
