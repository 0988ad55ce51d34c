"""Models of transformers that put pictures and text in one space: CLIP, SigLIP 2 and the like."""

from functools import cached_property
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn
from torch.nn.functional import normalize

from lightning_gsir.console import note
from lightning_gsir.errors import UserError
from lightning_gsir.features.encoder import Encoder
from lightning_gsir.features.text_encoder import TextEncoder
from lightning_gsir.nn.devices import fast_type
from lightning_gsir.nn.hub import from_hub

_MULTILINGUAL_VOCABULARY = 200_000  # English models have 30,000 to 50,000 tokens, and multilingual ones 250,000 or more


class _PictureTower(nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        for part in "text_model", "text_projection", "logit_scale", "logit_bias":
            if hasattr(model, part):  # in fine-tuning, DDP refuses weights that get no gradient
                delattr(model, part)
        self.model = model

    def forward(self, pixels: Tensor) -> Tensor:
        return normalize(self.model.get_image_features(pixel_values=pixels).pooler_output.float(), dim=-1)


class TwoTowerEncoder(Encoder, TextEncoder):
    """`model` is a name on the Hugging Face Hub, or a folder. Vectors have length 1; a tower is loaded on first use."""

    def __init__(self, model: str, pretrained: bool = True) -> None:
        self.model, self._pretrained = model, pretrained

    @cached_property
    def _config(self) -> Any:
        config = from_hub("AutoConfig", self.model)
        if not (hasattr(config, "text_config") and hasattr(getattr(config, "vision_config", None), "image_size")):
            raise UserError(
                f"'{self.model}' is no model for pictures of a fixed size and text, as CLIP and SigLIP are. "
                "For pictures alone, name a timm model."
            )
        return config

    @cached_property
    def width(self) -> int:  # type: ignore[override]
        return int(getattr(self._config, "projection_dim", self._config.vision_config.hidden_size))

    @cached_property
    def multilingual(self) -> bool:  # type: ignore[override]
        return bool(self._config.text_config.vocab_size >= _MULTILINGUAL_VOCABULARY)

    def _whole_model(self, pretrained: bool = True) -> Any:
        from transformers import AutoModel

        config = self._config
        model = from_hub("AutoModel", self.model, dtype=torch.float32) if pretrained else AutoModel.from_config(config)
        if not all(hasattr(model, part) for part in ("get_image_features", "get_text_features", "text_model")):
            raise UserError(f"'{self.model}' has no tower each for pictures and text, as CLIP has. Choose another.")
        return model.eval()

    @cached_property
    def network(self) -> nn.Module:  # type: ignore[override]
        return _PictureTower(self._whole_model(self._pretrained)).eval()

    @cached_property
    def _processor(self) -> Any:
        return from_hub("AutoImageProcessor", self.model)

    def preprocess(self, image: Image.Image) -> Tensor:
        return self._processor(images=image, return_tensors="pt").pixel_values[0]

    def frozen(self, device: torch.device) -> nn.Module:
        _ = self._processor  # now, before several threads ask for it at once
        return self.network.to(device, fast_type(device))

    @cached_property
    def _text_tower(self) -> tuple[Any, Any]:
        model = self._whole_model()
        del model.vision_model
        return from_hub("AutoTokenizer", self.model), model

    @torch.no_grad()
    def text_vectors(self, texts: list[str], device: str | torch.device) -> np.ndarray:
        (tokenizer, model), device = self._text_tower, torch.device(device)
        longest = self._config.text_config.max_position_embeddings
        # SigLIP learnt from lower-case text that was padded to its full length with no mask, and pools the last place.
        is_siglip, texts = "siglip" in self._config.model_type, [text.lower() for text in texts]
        for text, whole in zip(texts, tokenizer(texts, verbose=False).input_ids, strict=True):
            if len(whole) > longest:
                note(f"{self.name} reads only the first {longest} of the {len(whole)} tokens of '{text[:40]}...'.")
        padding = "max_length" if is_siglip else "longest"
        tokens = tokenizer(texts, padding=padding, max_length=longest, truncation=True, return_tensors="pt").to(device)
        with torch.autocast(device.type, enabled=False):  # a trainer's mixed precision must not reach the cache
            mask = None if is_siglip else tokens.attention_mask
            output = model.to(device, fast_type(device)).get_text_features(tokens.input_ids, attention_mask=mask)
        return normalize(output.pooler_output.float(), dim=-1).cpu().numpy()
