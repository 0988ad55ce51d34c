"""A pretrained sentence encoder: texts that mean much the same get vectors with a high cosine."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch.nn.functional import normalize

from lightning_gsir.console import progress
from lightning_gsir.features.text_encoder import TextEncoder
from lightning_gsir.nn.devices import fast_type
from lightning_gsir.nn.hub import from_hub

DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_BATCH = 64


class SentenceEncoder(TextEncoder):
    """The mean of a transformer's token vectors, which is what sentence-transformers' models are trained to give."""

    def __init__(self, name: str = DEFAULT_MODEL, device: str | torch.device = "cpu") -> None:
        self.name, self.device = name, torch.device(device)

    @cached_property
    def _model(self) -> tuple[Any, Any]:
        model = from_hub("AutoModel", self.name).to(self.device, fast_type(self.device))
        return from_hub("AutoTokenizer", self.name), model

    @property
    def width(self) -> int:  # type: ignore[override]
        return int(self._model[1].config.hidden_size)

    def text_vectors(self, texts: list[str], device: str | torch.device) -> np.ndarray:
        self.device = torch.device(device)
        self._model[1].to(self.device, fast_type(self.device))
        with torch.autocast(self.device.type, enabled=False):  # a trainer's mixed precision must not reach the cache
            return self.encode(texts)

    @torch.no_grad()
    def encode(self, texts: Sequence[str]) -> np.ndarray:
        """(texts, width), each of length 1. Give it sentences: it reads no further than the model's window."""
        tokenizer, model = self._model
        vectors = np.zeros((len(texts), self.width), np.float32)
        by_length = sorted(range(len(texts)), key=lambda index: len(texts[index]))  # for little padding
        batches = [by_length[start : start + _BATCH] for start in range(0, len(texts), _BATCH)]
        for batch in progress(batches, "Encoding sentences", delay=5):
            tokens = tokenizer([texts[index] for index in batch], padding=True, truncation=True, return_tensors="pt")
            tokens = tokens.to(self.device)
            states = model(**tokens).last_hidden_state.float() * tokens.attention_mask[..., None]
            vectors[batch] = normalize(states.sum(1)).cpu().numpy()
        return vectors
