"""Speech as rows of vectors, in the shapes that pictures' features have."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from lightning_gsir.console import progress
from lightning_gsir.features.cache import save_array
from lightning_gsir.features.sentences import SentenceEncoder
from lightning_gsir.features.speech_cues import WAVES, lateness, speech_cues, while_said
from lightning_gsir.files import cache_folder
from lightning_gsir.identity import digest
from lightning_gsir.schema import Recipe, Utterance
from lightning_gsir.text.spoken import in_steps, phrases

_FORMAT = 1
_RECIPES_AT_ONCE = 32
_AXES = 16
TIMELINE_WIDTH = _AXES + 1 + WAVES


class SpeechRows:
    """A sentence encoder's vector for each phrase, cached on disk by what is said."""

    def __init__(self, encoder: str, cache: Path | None = None) -> None:
        self.encoder = encoder
        self._folder = (cache or cache_folder()) / "speech_rows" / digest(encoder, str(_FORMAT))[:16]
        self._known: dict[str, tuple[list[Utterance], np.ndarray]] = {}  # by id
        self._cues: dict[str, np.ndarray] = {}

    @property
    def width(self) -> int:
        """Without loading the encoder, once anything has been cached."""
        if not (path := self._path([])).is_file():
            save_array(path, SentenceEncoder(self.encoder).encode([]))
        return int(np.load(path).shape[1])

    def prepare(self, recipes: Sequence[Recipe], device: Any = "cpu") -> None:
        """Encode what the cache lacks."""
        self._known, self._cues = {}, {}
        spoken = ([line.text for line in phrases(recipe)] for recipe in recipes)
        missing = [texts for texts in spoken if not self._path(texts).is_file()]
        encoder = SentenceEncoder(self.encoder, device)
        for first in progress(range(0, len(missing), _RECIPES_AT_ONCE), "Encoding speech", delay=2):
            some = missing[first : first + _RECIPES_AT_ONCE]
            vectors = encoder.encode([text for texts in some for text in texts]).astype(np.float16)
            for texts, own in zip(some, np.split(vectors, np.cumsum([*map(len, some)])[:-1]), strict=True):
                save_array(self._path(texts), own)

    def clips(self, recipe: Recipe) -> list[np.ndarray]:
        """For each step (phrases, width), or one row of zeros for silence."""
        speech, vectors = self.read(recipe)
        silence = np.zeros((1, vectors.shape[1]), np.float32)
        return [vectors[own].astype(np.float32) if own else silence for own in in_steps(recipe, speech)]

    def main_axes(self, recipes: Sequence[Recipe]) -> list[list[float]]:
        """The mean of their phrases' vectors, then the directions in which those vary most."""
        self.prepare(recipes)
        vectors = np.concatenate([self.read(recipe)[1] for recipe in recipes]).astype(np.float64)
        axes = np.linalg.eigh(np.cov(vectors.T, bias=True))[1].T[::-1][:_AXES]
        return np.vstack([vectors.mean(0), axes]).round(4).tolist()

    def timeline(self, recipe: Recipe, rows: int, fps: float, main_axes: list[list[float]]) -> np.ndarray:
        """(rows, TIMELINE_WIDTH): what is being said, along the main axes; whether anything is; how late it is.

        Given whole vectors, a step finder learns the dishes of its few videos, and not how cooks talk.
        """
        (speech, vectors), (mean, *axes) = self.read(recipe), np.array(main_axes, np.float32)
        values = np.hstack([(vectors - mean) @ np.transpose(axes), np.full((len(speech), 1), 0.2)])
        columns = while_said(speech, values, rows, fps), 0.15 * lateness(rows)  # each varies about as much
        return np.hstack(columns, dtype=np.float32)

    def cues(self, recipe: Recipe, rows: int, fps: float) -> np.ndarray:
        """(rows, CUE_WIDTH). See `speech_cues`."""
        if recipe.id not in self._cues:
            self._cues[recipe.id] = speech_cues(recipe, rows / fps, *self.read(recipe))
        return in_shares(self._cues[recipe.id], rows)

    def read(self, recipe: Recipe) -> tuple[list[Utterance], np.ndarray]:
        """Its phrases, and a vector for each."""
        if recipe.id not in self._known:
            speech = phrases(recipe)
            self._known[recipe.id] = speech, np.load(self._path([line.text for line in speech]))
        return self._known[recipe.id]

    def _path(self, texts: list[str]) -> Path:
        return self._folder / f"{digest(json.dumps(texts))}.npy"


def in_shares(speech: np.ndarray, rows: int) -> np.ndarray:
    """As so many rows, each the mean of its share, so that no phrase is left out."""
    edges = np.arange(rows + 1) * len(speech) // rows
    return (np.add.reduceat(speech, edges[:-1]) / np.diff(edges).clip(min=1)[:, None]).astype(np.float32)


def beside(pictures: np.ndarray, speech: np.ndarray) -> np.ndarray:
    """Each row of pictures, then its share of the speech, scaled so that neither drowns the other."""
    return np.hstack([pictures, in_shares(speech, len(pictures)) * np.linalg.norm(pictures, axis=1).mean()])
