"""Which frames are no good as a picture, by their pixels alone. Each is measured against the rest of its video."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from PIL import Image

_SIDE = 192
_SAME_SHADE = 6  # grey levels
_PLAIN_SHARE, _PLAINER_BY = 0.93, 0.05  # of a frame that has one shade; and how far past the video's own pictures
_BLURRED, _FADED = 0.55, 0.4  # of the video's usual sharpness and contrast


class Flaws(NamedTuple):
    """One truth value for each frame."""

    plain: np.ndarray  # blank, or text on one colour
    dull: np.ndarray  # blurred, or fading in or out


def flaws(frames: Iterable[Image.Image]) -> Flaws:
    one_shade, sharpness, contrast = np.array([_measures(frame) for frame in frames]).T
    plain = one_shade > max(_PLAIN_SHARE, np.percentile(one_shade, 5) + _PLAINER_BY)
    usual_sharpness, usual_contrast = np.percentile(sharpness[~plain], 80), np.median(contrast[~plain])
    return Flaws(plain, (sharpness < _BLURRED * usual_sharpness) | (contrast < _FADED * usual_contrast))


def _measures(frame: Image.Image) -> tuple[float, float, float]:
    """Sharpness is fine detail over coarse detail, so that a smooth soup is not taken for a blurred salad."""
    grey = frame.convert("L")
    grey = grey.reduce(max(round(min(grey.size) / _SIDE), 1))
    one_shade = np.convolve(grey.histogram(), np.ones(2 * _SAME_SHADE + 1)).max() / (grey.width * grey.height)
    return one_shade, _detail(grey) / (_detail(grey.reduce(4)) + 1), float(np.asarray(grey).std())


def _detail(grey: Image.Image) -> float:
    pixels = np.asarray(grey, np.float32)
    return sum(float(np.linalg.norm(np.diff(pixels, 2, axis))) for axis in (0, 1)) / pixels.size**0.5
