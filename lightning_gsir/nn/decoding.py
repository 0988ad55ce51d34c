"""From a generator's logits to sentences: by search, or by sampling."""

from collections.abc import Callable
from typing import Any, Protocol, Self

import torch
from torch import Tensor

from lightning_gsir.text.tokenizers import BOS, EOS, PAD, UNK


class Cache(Protocol):
    """What a network keeps of `count` sequences, each with `written` tokens and `room` for so many in all."""

    count: int
    room: int
    written: int
    device: torch.device

    def select(self, rows: Tensor) -> Self: ...


Advance = Callable[[Tensor, Any], Tensor]
"""From each sequence's latest token (n,) to the logits of its next (n, vocabulary)."""


def _without_specials(scores: Tensor) -> Tensor:
    scores[..., :EOS] = scores[..., UNK] = -torch.inf
    return scores


def _unpadded(found: Tensor) -> list[list[int]]:
    return [row[:length] for row, length in zip(found.tolist(), (found != PAD).sum(1).tolist(), strict=True)]


def search(advance: Advance, cache: Cache, beams: int = 1) -> list[list[int]]:
    """Each sequence's tokens from BOS to EOS, `cache.room` at most, and never another special token.

    One beam is greedy search. Of several, the one with the best mean log probability wins.
    """
    count, device = cache.count, cache.device
    found = torch.full((count, cache.room), PAD, device=device)
    live = torch.arange(count, device=device)
    tokens = torch.full((count, 1, 1), BOS, device=device)  # (live sequences, beams, length)
    scores = torch.zeros(count, 1, device=device)
    ended = torch.zeros(count, 1, dtype=torch.bool, device=device)
    while tokens.shape[2] < cache.room:
        following = _without_specials(advance(tokens[..., -1].flatten(), cache).float().log_softmax(-1))
        following = following.view(*ended.shape, -1)
        cache.written += 1
        following.masked_fill_(ended[..., None], -torch.inf)[..., PAD].masked_fill_(ended, 0)
        totals = (scores[..., None] + following).flatten(1)
        scores, best = totals.topk(min(beams, totals.shape[1]))
        parents = best // following.shape[2] + torch.arange(len(live), device=device)[:, None] * ended.shape[1]
        chosen = best % following.shape[2]
        tokens = torch.cat([tokens.flatten(0, 1)[parents], chosen[..., None]], -1)
        ended = (chosen == EOS) | (chosen == PAD) | scores.isinf()
        winners = (scores / (tokens[..., 1:] != PAD).sum(-1)).argmax(1)
        found[live, : tokens.shape[2]] = tokens[torch.arange(len(live), device=device), winners]

        going = (~ended.all(1)).nonzero()[:, 0]
        if not len(going):
            break
        if beams > 1 or 2 * len(going) <= len(live):  # copying the cache pays once half of it is idle
            cache = cache.select(parents[going].flatten())
            live, tokens, scores, ended = live[going], tokens[going], scores[going], ended[going]
    return _unpadded(found)


def sample(advance: Advance, cache: Cache, copies: int, temperature: float) -> list[list[int]]:
    """`copies` random sentences for each sequence in turn, from a stream that starts anew at each call.

    Sentences that have begun alike share a row of the cache, and those that have ended have none.
    """
    stream = torch.Generator().manual_seed(0)
    found = torch.full((cache.count * copies, cache.room), PAD, device=cache.device)
    found[:, 0] = BOS
    going = drawing = torch.arange(len(found), device=cache.device)
    rows, latest = going // copies, found[: cache.count, 0]
    for place in range(1, cache.room):
        logits = _without_specials(advance(latest, cache).float() / temperature)
        shares = logits.softmax(1).cumsum_(1).index_select(0, rows)
        cache.written += 1
        draws = 1 - torch.rand(len(drawing), 1, generator=stream).to(shares)[torch.searchsorted(drawing, going)]
        chosen = torch.searchsorted(shares, draws * shares[:, -1:])[:, 0]
        found[going, place] = chosen.masked_fill_(shares[:, -1].isnan(), EOS)  # `fit` reports a model that diverged

        going, beginnings = going[chosen != EOS], (rows * shares.shape[1] + chosen)[chosen != EOS]
        if not len(going):
            break
        if 2 * len(going) <= len(drawing):  # by another rule, stored runs would draw other sentences
            drawing = going
        beginnings, rows = beginnings.unique(return_inverse=True)
        cache, latest = cache.select(beginnings // shares.shape[1]), beginnings % shares.shape[1]
    return _unpadded(found)
