"""Dense captioning measures: the text and the times of found steps, scored together."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache
from statistics import fmean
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
    groups = [_overlapping(video, threshold) for video in videos for threshold in THRESHOLDS]
    # SODA's script gives METEOR the gold sentence as the hypothesis, and published scores follow it.
    stories = [[(video.gold[j], video.predicted[i]) for i, j in np.argwhere(video.overlaps)] for video in videos]
    pairs = list({pair: None for group in (*groups, *stories) for pair in group})
    statistics = dict(zip(pairs, pair_statistics(pairs), strict=True))

    def rows(group: Sequence[Pair]) -> np.ndarray:
        return np.reshape([statistics[pair] for pair in group], (-1, 6))

    @cache
    def cider(group: tuple[Pair, ...]) -> float:
        return fmean(coco.cider([ours for ours, _ in group], [[theirs] for _, theirs in group])) if group else 0.0

    return {
        "soda_c": 100 * fmean(_soda(v.overlaps, score(rows(story))) for v, story in zip(videos, stories, strict=True)),
        "dense_cider": 100 * fmean(map(cider, groups)),
        "dense_meteor": 100 * fmean(score(rows(group).sum(axis=0)) for group in groups),
    }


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


def _overlapping(video: _Video, threshold: float) -> tuple[Pair, ...]:
    """Krishna et al. 2017: each prediction with every gold sentence that it overlaps enough, or else with nonsense."""
    return tuple(
        (sentence, reference)
        for i, sentence in enumerate(video.predicted)
        for reference in [video.gold[j] for j in np.flatnonzero(video.overlaps[i] >= threshold)] or [f"0nonsense{i}"]
    )


def _soda(overlap: np.ndarray, meteors: np.ndarray) -> float:
    """Fujita et al. 2020: the F-measure of the order-keeping matching with the largest sum of overlap × METEOR."""
    gains = overlap.copy()
    gains[overlap > 0] *= meteors
    best = np.zeros(gains.shape[1] + 1)  # over the predictions so far and the first j gold sentences
    for row in gains:
        best[1:] = np.maximum.accumulate(np.maximum(best[1:], best[:-1] + row))
    return 2 * best[-1] / sum(gains.shape)
