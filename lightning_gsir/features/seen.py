"""How much each frame looks like each step's text, by an encoder such as SigLIP that reads both.

The constants were chosen for SigLIP, on training photos of YouCook2.
"""

import math
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from scipy.special import expit, logsumexp, softmax

COMMON_STEPS = Path(__file__).with_name("common_steps.txt").read_text(encoding="utf-8").splitlines()
CARD_CAPTIONS = [
    "a title card with text",
    "a slide with text on a plain background",
    "text",
    "a video title screen",
    "white text on a black background",
    "an end card that says like and subscribe",
]
_SCALE = 60  # from cosines to log odds
_CARD_FROM, _CARD_ABOVE_OTHERS, _CARD_SOFTNESS = -0.01, 0.045, 0.005  # cosines
_WORST = -6.0  # the log odds of a card
_SAME_SETTING, _SETTING_WEIGHT = 0.75, 20.0


class FrameJudge:
    """`encode` gives the vectors of texts. Frames are (frames, width), in the same space."""

    def __init__(self, encode: Callable[[Sequence[str]], np.ndarray]) -> None:
        self._encode = encode
        self._common, self._card = encode(COMMON_STEPS), encode(CARD_CAPTIONS).mean(0)

    def cards(self, frames: np.ndarray) -> np.ndarray:
        """The probability that each frame is blank or a card of text. It must stand out, or no cartoon would pass."""
        likeness = _unit(frames) @ (self._card - self._common.mean(0))
        return expit((likeness - max(_CARD_FROM, np.percentile(likeness, 5) + _CARD_ABOVE_OTHERS)) / _CARD_SOFTNESS)

    def log_odds(self, steps: Sequence[str], frames: np.ndarray) -> np.ndarray:
        """(steps, frames): that the frame shows this step, and not one of the common steps of any procedure.

        A bare cosine cannot say that a step is missing, since some frames are close to every text. And a card would
        be closest of all to a step whose words it has.
        """
        frames = _unit(frames)
        usual = logsumexp(_SCALE * frames @ self._common.T, axis=1) - math.log(len(self._common))
        odds = _SCALE * self._encode(steps) @ frames.T - usual
        odds -= self.cards(frames) * (odds - _WORST).clip(min=0)
        return (odds - _SETTING_WEIGHT * _strangeness(odds, frames)).clip(min=_WORST).astype(np.float32)


def _strangeness(odds: np.ndarray, frames: np.ndarray) -> np.ndarray:
    """How far each frame is from the setting in which the other steps are seen, as a cutaway or an advert is."""
    if len(odds) == 1:
        return np.zeros_like(odds)
    weights = expit(odds.max(1, keepdims=True) - 3) + 1e-3  # a step that is seen nowhere says little
    likeness = weights * (softmax(odds, axis=1) @ frames @ frames.T)
    of_others = (likeness.sum(0) - likeness) / (weights.sum() - weights)
    return (_SAME_SETTING - of_others).clip(min=0)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9)
