"""SigLIP (Zhai et al. 2023): pictures and text in one space, compared by their cosine."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn
from torch.nn.functional import normalize
from torchvision.transforms.functional import to_tensor

from lightning_gsir.console import note, progress
from lightning_gsir.features.cache import FeatureCache
from lightning_gsir.features.encoder import Encoder
from lightning_gsir.nn.devices import fast_type
from lightning_gsir.nn.hub import from_hub

MODEL = "google/siglip-base-patch16-224"
_SIDE = 224
_TOKENS = 64  # it was trained on text padded to this length, and pools the last position
_TEXT_BATCH = 32


class _PictureTower(nn.Module):
    def __init__(self, pretrained: bool) -> None:
        from transformers import SiglipVisionConfig, SiglipVisionModel

        super().__init__()
        self.tower = from_hub("SiglipVisionModel", MODEL) if pretrained else SiglipVisionModel(SiglipVisionConfig())

    def forward(self, pixels: Tensor) -> Tensor:
        return normalize(self.tower(pixel_values=pixels).pooler_output.float(), dim=-1)


class SiglipEncoder(Encoder):
    """SigLIP, whose pictures can be compared with text. Vectors have length 1; each tower is loaded on first use."""

    name = "siglip"
    width = 768

    def __init__(self, pretrained: bool = True) -> None:
        self._pretrained = pretrained

    @cached_property
    def network(self) -> nn.Module:  # type: ignore[override]
        return _PictureTower(self._pretrained).eval()

    @cached_property
    def _text_tower(self) -> tuple[Any, Any]:
        return from_hub("AutoTokenizer", MODEL), from_hub("SiglipTextModel", MODEL).to(fast_type(torch.device("cpu")))

    def preprocess(self, image: Image.Image) -> Tensor:
        return to_tensor(image.resize((_SIDE, _SIDE), Image.Resampling.BICUBIC)) * 2 - 1

    def frozen(self, device: torch.device) -> nn.Module:
        return self.network.to(device, fast_type(device))

    def encode_text(self, texts: Sequence[str]) -> np.ndarray:
        """(texts, 768). Each text is encoded once, then read from the cache."""
        cache = FeatureCache(self.name)
        missing = [text for text in dict.fromkeys(texts) if not cache.has_text(text)]
        batches = [missing[start : start + _TEXT_BATCH] for start in range(0, len(missing), _TEXT_BATCH)]
        for batch in progress(batches, "Encoding text") if len(batches) > 1 else batches:
            for text, vector in zip(batch, self._encode_text(batch), strict=True):
                cache.put_text(text, vector)
        return np.array([cache.text(text) for text in texts], dtype=np.float32).reshape(len(texts), self.width)

    @torch.no_grad()
    def _encode_text(self, texts: list[str]) -> np.ndarray:
        tokenizer, tower = self._text_tower
        ids = tokenizer(texts, padding="max_length", max_length=_TOKENS, truncation=True, return_tensors="pt").input_ids
        for text, whole in zip(texts, tokenizer(texts, verbose=False).input_ids, strict=True):
            if len(whole) > _TOKENS:
                note(f"SigLIP reads only the first {_TOKENS} of the {len(whole)} tokens of '{text[:40]}...'.")
        return normalize(tower(input_ids=ids).pooler_output.float(), dim=-1).numpy()
