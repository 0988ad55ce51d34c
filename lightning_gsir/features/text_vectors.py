"""Which encoder reads a corpus's text, and its vectors in memory."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from lightning_gsir.errors import UserError
from lightning_gsir.features.cache import FeatureCache
from lightning_gsir.features.names import TIMM, canonical_name, load_encoder, reads_text
from lightning_gsir.features.sentences import SentenceEncoder
from lightning_gsir.registry import ENCODERS


@lru_cache(maxsize=1)  # so that a retriever loads it once for all its queries
def load_text_encoder(name: str) -> Any:
    """The text side of a picture encoder, or else the sentence encoder of that name."""
    return load_encoder(name) if reads_text(name) else SentenceEncoder(name)


class TextVectors:
    """The vectors of one encoder. Each text is read from the cache, or encoded, once."""

    def __init__(self, encoder: str, cache: Path | None = None) -> None:
        self.encoder, self._cache = canonical_name(encoder), cache
        # Before `width`, for which the cache would give that of the pictures' features.
        if (self.encoder in list(ENCODERS) or self.encoder.startswith(TIMM)) and not reads_text(self.encoder):
            raise UserError(
                f"The encoder '{self.encoder}' reads no text. Name one that does, such as siglip2, or `auto`."
            )
        self._known: dict[str, np.ndarray] = {}

    @property
    def width(self) -> int:
        return FeatureCache(self.encoder, self._cache).width(lambda: load_text_encoder(self.encoder).width)

    def prepare(self, texts: Iterable[str], device: Any = "cpu") -> None:
        if new := [text for text in dict.fromkeys(texts) if text not in self._known]:
            vectors = load_text_encoder(self.encoder).encode_text(new, self._cache, device)
            self._known.update(zip(new, vectors, strict=True))

    def rows(self, texts: Sequence[str]) -> np.ndarray:
        """(texts, width)"""
        self.prepare(texts)
        return np.stack([self._known[text] for text in texts]) if texts else np.empty((0, self.width), np.float32)
