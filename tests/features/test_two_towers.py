"""Encoders from transformers, on tiny models with random weights."""

import shutil

import numpy as np
import pytest
import torch
import transformers
from language_models import FOLDER
from PIL import Image

from lightning_gsir.errors import UserError
from lightning_gsir.features.names import can_run, load_encoder, reads_text

TOWER = {"hidden_size": 16, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2}
TEXTS = ["cut", "fry the onions in oil"]


@pytest.mark.parametrize(("kind", "padding"), [("CLIP", "longest"), ("Siglip", "max_length")])
def test_both_sides_give_the_cosines_of_transformers_and_text_is_cached(tmp_path, monkeypatch, kind, padding):
    monkeypatch.setattr("lightning_gsir.features.two_towers.fast_type", lambda device: torch.float32)
    text = TOWER | {"vocab_size": 32_128, "eos_token_id": 1, "max_position_embeddings": 12}
    config = getattr(transformers, f"{kind}Config")(text_config=text, vision_config=TOWER | {"image_size": 32})
    model, processor = transformers.AutoModel.from_config(config).eval(), getattr(transformers, f"{kind}ImageProcessor")
    processor = processor(size={"height": 32, "width": 32}, do_center_crop=False)
    tokenizer = transformers.AutoTokenizer.from_pretrained(FOLDER / "t5")
    for part in (model, processor, tokenizer):
        part.save_pretrained(tmp_path / "model")
    image = Image.effect_noise((50, 40), 80).convert("RGB")
    tokens = tokenizer(TEXTS, padding=padding, max_length=12, return_tensors="pt")
    mask = tokens.attention_mask if kind == "CLIP" else None
    expected = model(tokens.input_ids, processor(image, return_tensors="pt").pixel_values, mask)

    encoder = load_encoder(f"local-dir:{tmp_path / 'model'}")
    assert reads_text(encoder.name) and encoder.reads(["en-GB"]) and not encoder.reads(["en", "ja"])
    picture = encoder.frozen(torch.device("cpu"))(encoder.preprocess(image)[None])
    torch.testing.assert_close(picture, expected.image_embeds)
    picture.sum().backward()
    assert not [name for name, weights in encoder.network.named_parameters() if weights.grad is None]  # for DDP
    vectors = encoder.encode_text([TEXTS[0].upper(), TEXTS[1]], tmp_path / "cache")
    assert vectors.shape == (2, encoder.width)
    np.testing.assert_allclose(vectors, expected.text_embeds.detach(), atol=1e-5)
    monkeypatch.setattr(encoder, "text_vectors", None)
    assert (encoder.encode_text(TEXTS[1:], tmp_path / "cache") == vectors[1:]).all()


def test_only_well_known_names_are_run_without_a_prefix():
    assert all(can_run(n) and reads_text(n) for n in ("siglip2", "openai/clip-vit-base-patch32"))
    assert not can_run("somebody/clip") and not reads_text("timm/resnet18.a1_in1k")
    with pytest.raises(UserError, match="write hf-hub:somebody/clip"):
        load_encoder("somebody/clip")


def test_a_model_without_pictures_is_refused(tmp_path):
    shutil.copy(FOLDER / "t5/config.json", tmp_path)
    with pytest.raises(UserError, match="no model for pictures"):
        _ = load_encoder(f"local-dir:{tmp_path}").width
