"""Dense captioning measures: the text and the times of found steps, scored together."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from lightning_gsir.metrics import coco
from lightning_gsir.metrics.meteor.score import pair_statistics, score
from lightning_gsir.metrics.pairing import pair_by_id
from lightning_gsir.metrics.segments import Span, overlaps
from lightning_gsir.metrics.treebank import treebank_words
from lightning_gsir.schema import Recipe, Step

THRESHOLDS = (0.3, 0.5, 0.7, 0.9)
SMOOTHING = 1e-8  # both scripts add it to the union, so an overlap of exactly a threshold falls short
_VIDEOS_AT_ONCE = 1_000  # bounds the memory

Pair = tuple[str, str]  # a hypothesis and a reference


class _Video(NamedTuple):
    """Predicted and gold sentences, each in order of time."""

    predicted: list[str]
    gold: list[str]
    overlaps: np.ndarray  # (predicted, gold)


def dense_scores(predicted: Sequence[Recipe], gold: Sequence[Recipe], protocol: str | None = None) -> dict[str, float]:
    """`soda_c`, `dense_cider` and `dense_meteor`, times 100, as means over the gold recipes with timed text.

    A recipe's several references are pooled. One with no prediction scores 0. Empty where nothing can be scored.
    """
    videos = [_video(*pair, ascii_only=protocol == "mart") for pair in pair_by_id(predicted, gold).pairs]
    videos = [video for video in videos if video.gold]
    if not any(any(video.gold) for video in videos):
        return {}
    parts = [_scores(videos[first : first + _VIDEOS_AT_ONCE]) for first in range(0, len(videos), _VIDEOS_AT_ONCE)]
    return dict(zip(("soda_c", "dense_cider", "dense_meteor"), (100 * np.hstack(parts).mean(1)).tolist(), strict=True))


def _scores(videos: Sequence[_Video]) -> np.ndarray:
    """(3, videos). CIDEr and METEOR take each video at each threshold as a corpus of its own."""
    groups = [_overlapping(video, threshold) for video in videos for threshold in THRESHOLDS]
    pairs, sizes = [pair for group in groups for pair in group], np.array([len(group) for group in groups])
    group = np.repeat(np.arange(len(groups)), sizes)
    # SODA's script gives METEOR the gold sentence as the hypothesis, and published scores follow it.
    stories = [[(v.gold[j], v.predicted[i]) for i, j in np.argwhere(v.overlaps).tolist()] for v in videos]
    statistics = pair_statistics([*pairs, *(pair for story in stories for pair in story)])

    of_stories = np.split(score(statistics[len(pairs) :]), np.cumsum([len(story) for story in stories])[:-1])
    sodas = [_soda(video.overlaps, meteors) for video, meteors in zip(videos, of_stories, strict=True)]
    ciders = coco.cider([ours for ours, _ in pairs], [[theirs] for _, theirs in pairs], group)
    pooled = np.zeros((len(groups), 6))
    np.add.at(pooled, group, statistics[: len(pairs)])
    by_group = np.bincount(group, ciders, len(groups)) / sizes.clip(1), score(pooled)
    return np.vstack([sodas, np.reshape(by_group, (2, len(videos), -1)).mean(2)])


def _video(predicted: Recipe, gold: Recipe, ascii_only: bool) -> _Video:
    def timed(steps: Sequence[Step]) -> tuple[list[Span], list[str]]:
        events = [((s.start, s.end), s.text or "") for s in steps if s.start is not None and s.end is not None]
        events.sort(key=lambda event: event[0][0])
        texts = (_ascii(text) if ascii_only else unicodedata.normalize("NFKC", text) for _, text in events)
        return [span for span, _ in events], [" ".join(treebank_words(text)) for text in texts]

    our_times, ours = timed(predicted.steps)
    their_times, theirs = timed([step for steps in (gold.steps, *gold.references) for step in steps if step.text])
    return _Video(ours, theirs, overlaps(our_times, their_times, SMOOTHING))


def _ascii(text: str) -> str:
    return re.sub(r"[^\0-\x7f]", " ", text)


def _overlapping(video: _Video, threshold: float) -> list[Pair]:
    """Krishna et al. 2017: each prediction with every gold sentence that it overlaps enough, or else with nonsense."""
    return [
        (sentence, reference)
        for i, (sentence, close) in enumerate(zip(video.predicted, (video.overlaps >= threshold).tolist(), strict=True))
        for reference in list(compress(video.gold, close)) or [f"0nonsense{i}"]
    ]


def _soda(overlap: np.ndarray, meteors: np.ndarray) -> float:
    """Fujita et al. 2020: the F-measure of the order-keeping matching with the largest sum of overlap × METEOR."""
    gains = overlap.copy()
    gains[overlap > 0] *= meteors
    best = np.zeros(gains.shape[1] + 1)  # over the predictions so far and the first j gold sentences
    for row in gains:
        best[1:] = np.maximum.accumulate(np.maximum(best[1:], best[:-1] + row))
    return 2 * best[-1] / sum(gains.shape)
