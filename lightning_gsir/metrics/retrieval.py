"""Ranking a gallery for each query, and recall at k and the median rank."""

from collections.abc import Callable
from math import isqrt

import torch
from torch import Tensor
from torch.nn import functional as F
from torchmetrics import Metric
from torchmetrics.utilities import dim_zero_cat

Similarity = Callable[[Tensor, Tensor], Tensor]
RECALL_AT = (1, 5, 10)
_TIE = 2e-6  # closer scores differ only by rounding, which varies with a vector's place in a matrix product
_QUERIES_AT_ONCE, _PICTURES_AT_ONCE, _GROUP = 512, 1024, 64
_ROUGH_AT_ONCE = 128  # queries, each of which holds a score for every picture of a large gallery
_CANDIDATE_PAIRS = 2_304


def dot(queries: Tensor, pictures: Tensor) -> Tensor:
    return queries @ pictures.T


def rank(
    queries: Tensor, gallery: Tensor, answers: Tensor, similarity: Similarity = dot, top: int = 10
) -> tuple[Tensor, Tensor]:
    """The rank from 1 of each query's answer `(Q,)`, and its `top` pictures `(Q, top)`, as gallery indexes.

    Ties and NaNs count against the model. The scores are taken in tiles that fit the processor's cache.
    """
    ranks, tops = [], []
    groups = -(-len(gallery) // _GROUP)
    buffer = queries.new_full((min(len(queries), _QUERIES_AT_ONCE), groups * _GROUP), -torch.inf)
    for block, block_answers in zip(queries.split(_QUERIES_AT_ONCE), answers.split(_QUERIES_AT_ONCE), strict=True):
        bar = _just_below(similarity(block, gallery[block_answers]).diagonal()[:, None])
        scores, beaten = buffer[: len(block)], block.new_zeros(len(block))
        for start in range(0, len(gallery), _PICTURES_AT_ONCE):
            tile = similarity(block, gallery[start : start + _PICTURES_AT_ONCE])
            scores[:, start : start + tile.shape[1]] = tile
            beaten += tile.lt_(bar).sum(1)
        ranks.append((len(gallery) - beaten).long().clamp(min=1))
        tops.append(_top(scores.view(len(block), groups, _GROUP), min(top, len(gallery))))
    return torch.cat(ranks), torch.cat(tops)


def rank_in_two_stages(
    queries: Tensor,
    rough: Tensor,
    gallery: Tensor,
    answers: Tensor,
    similarity: Similarity,
    candidates: int,
    top: int = 10,
) -> tuple[Tensor, Tensor]:
    """As `rank`. The dot product of `rough` finds each query's `candidates`, and `similarity` orders only those.

    An answer that is not among them keeps its place by the dot product.
    """
    parts = zip(rough.split(_ROUGH_AT_ONCE), answers.split(_ROUGH_AT_ONCE), strict=True)
    ranked = (rank(some, gallery, their_answers, F.linear, candidates) for some, their_answers in parts)
    rough_ranks, found = map(torch.cat, zip(*ranked, strict=True))
    scores = candidate_scores(queries, gallery, found, similarity)
    is_answer = found == answers[:, None]
    true = scores.where(is_answer, 0).sum(1, keepdim=True)
    ranks = found.shape[1] - (scores < _just_below(true)).sum(1)
    best = found.gather(1, scores.topk(min(top, found.shape[1])).indices)
    return ranks.where(is_answer.any(1), rough_ranks), best


def candidate_scores(queries: Tensor, gallery: Tensor, candidates: Tensor, similarity: Similarity) -> Tensor:
    """Each query's scores of its own `candidates`, which are gallery indexes `(Q, k)`.

    A few queries are scored with each other's candidates too, since a call for each costs more than those pairs.
    """
    size, scores = max(1, isqrt(_CANDIDATE_PAIRS // candidates.shape[1])), []
    for some, own in zip(queries.split(size), candidates.split(size), strict=True):
        every_pair = similarity(some, gallery.index_select(0, own.flatten()))
        scores.append(every_pair.unflatten(1, own.shape).diagonal().T)
    return torch.cat(scores)


def _just_below(scores: Tensor) -> Tensor:
    return scores - _TIE * scores.abs().clamp(min=1)


def _top(scores: Tensor, count: int) -> Tensor:
    """The best `count` lie in the `count` groups with the best maxima, and maxima are far cheaper than `topk`."""
    groups = scores.amax(2).topk(min(count, scores.shape[1])).indices
    candidates = scores[torch.arange(len(scores))[:, None], groups].flatten(1).topk(count).indices
    return groups.gather(1, candidates // _GROUP) * _GROUP + candidates % _GROUP


class RecallAndMedianRank(Metric):
    """R@1, R@5 and R@10 in percent, and MedR, of ranks that count from 1."""

    full_state_update = False
    ranks: list[Tensor]

    def __init__(self, sync_on_compute: bool = True) -> None:
        super().__init__(sync_on_compute=sync_on_compute)
        self.add_state("ranks", default=[], dist_reduce_fx="cat")

    def update(self, ranks: Tensor) -> None:
        self.ranks.append(ranks)

    def compute(self) -> dict[str, Tensor]:
        ranks = dim_zero_cat(self.ranks).double()
        return {f"r{k}": 100 * (ranks <= k).double().mean() for k in RECALL_AT} | {"medr": ranks.quantile(0.5)}


def chance(gallery: int) -> dict[str, float]:
    """What a random order scores on average."""
    return {f"r{k}": 100 * min(k, gallery) / gallery for k in RECALL_AT} | {"medr": (gallery + 1) / 2}
