"""The base of every encoder that reads text."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from lightning_gsir.console import progress
from lightning_gsir.features.cache import FeatureCache

if TYPE_CHECKING:
    import torch

_BATCH = 32


class TextEncoder(ABC):
    """A text in, a vector of length 1 out. An `Encoder` that is one too puts pictures and text in one space."""

    name: str
    width: int
    multilingual = False  # or else it reads English only

    @abstractmethod
    def text_vectors(self, texts: list[str], device: "str | torch.device") -> np.ndarray:
        """One batch, as (texts, width)."""

    def reads(self, languages: Iterable[str]) -> bool:
        return all(language.split("-")[0] == "en" for language in languages) or self.multilingual

    def encode_text(
        self, texts: Sequence[str], cache: Path | None = None, device: "str | torch.device" = "cpu"
    ) -> np.ndarray:
        """(texts, width). Each text is encoded once, then read from the cache."""
        stored = FeatureCache(self.name, cache)
        vectors = {text: stored.text(text) for text in set(texts) if stored.has_text(text)}
        missing = sorted(set(texts) - vectors.keys(), key=lambda text: (len(text), text))  # for little padding
        for start in progress(range(0, len(missing), _BATCH), "Encoding text", delay=2) if missing else ():
            batch = missing[start : start + _BATCH]
            vectors.update(zip(batch, self.text_vectors(batch, device), strict=True))
            with suppress(OSError):  # a cache that is read-only goes without
                for text in batch:
                    stored.put_text(text, vectors[text])
        return np.array([vectors[text] for text in texts] or np.empty((0, self.width)), dtype=np.float32)
