"""From a generator's logits to sentences: by search, or by sampling."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, Protocol, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from lightning_gsir.nn.packing import counting, on_device, owners
from lightning_gsir.text.tokenizers import BOS, EOS, PAD, UNK

BLOCK = 32  # tokens; `sample` need not copy logits that come in whole blocks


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


def sample(
    advance: Advance, cache: Cache, copies: int, temperature: float, groups: Sequence[int] | None = None
) -> list[list[int]]:
    """`copies` random sentences for each sequence in turn, from a stream that starts anew at each call.

    With `groups`, which counts their sequences, each group gets the sentences that it would get in a call of its own.
    Sentences that have begun alike share a row of the cache, and those that have ended have none.
    """
    streams = _Streams(np.array(groups or [cache.count]) * copies, cache.room)
    found = np.full((cache.count * copies, cache.room), PAD)
    found[:, 0] = BOS
    going = np.arange(len(found))
    rows, latest = going // copies, torch.full((cache.count,), BOS, device=cache.device)
    for place in range(1, cache.room):
        logits = _without_specials(advance(latest, cache).float())
        logits = logits if temperature == 1 else logits.div_(temperature)
        cache.written += 1
        chosen = found[going, place] = _drawn(logits, *(on_device(x, latest) for x in (rows, streams.next(going))))
        going, beginnings = going[chosen != EOS], (rows * logits.shape[1] + chosen)[chosen != EOS]
        if not len(going):
            break
        beginnings, rows = np.unique(beginnings, return_inverse=True)
        parents, latest = (on_device(x, latest) for x in np.divmod(beginnings, logits.shape[1]))
        cache = cache.select(parents)
    tokens, ends = found[found != PAD].tolist(), (found != PAD).sum(1).cumsum().tolist()
    return [tokens[start:end] for start, end in pairwise([0, *ends])]


def _drawn(logits: Tensor, rows: Tensor, draws: Tensor) -> np.ndarray:
    """For each draw in (0, 1], the token at which its row's running sum of probabilities reaches it.

    It finds a block of tokens and then one within it, since a running sum over all of them is slow.
    """
    logits = F.pad(logits, (0, missing), value=-torch.inf) if (missing := -logits.shape[1] % BLOCK) else logits
    shares = torch.softmax(logits, 1, out=logits).unflatten(1, (-1, BLOCK))
    coarse = F.pad(shares.sum(2).cumsum_(1), (1, 0)).index_select(0, rows)
    wanted = draws[:, None] * coarse[:, -1:]
    block = (torch.searchsorted(coarse, wanted) - 1).clamp_(0, shares.shape[1] - 1)
    fine = shares.flatten(0, 1).index_select(0, rows * shares.shape[1] + block[:, 0]).cumsum_(1)
    within = torch.searchsorted(fine, torch.minimum(wanted - coarse.gather(1, block), fine[:, -1:]))
    return (block * BLOCK + within).masked_fill_(wanted.isnan(), EOS)[:, 0].cpu().numpy()  # `fit` reports a NaN


class _Streams:
    """The same random numbers for each group of sentences. By any other rule, stored runs would draw other text.

    In each round, every sentence of a group takes a number. Those that have ended leave off once they are half.
    """

    def __init__(self, sizes: np.ndarray, rounds: int) -> None:
        self.numbers = (1 - torch.rand(sizes.max() * rounds, generator=torch.Generator().manual_seed(0))).numpy()
        self.group, self.turn = owners(sizes), counting(sizes)
        self.taking, self.taken = sizes, np.zeros_like(sizes)

    def next(self, going: np.ndarray) -> np.ndarray:
        group = self.group[going]
        sizes = np.bincount(group, minlength=len(self.taking))
        halved = 2 * sizes <= self.taking
        self.turn[going] = np.where(halved[group], counting(sizes), self.turn[going])
        numbers = self.numbers[self.taken[group] + self.turn[going]]
        self.taking = np.where(halved, sizes, self.taking)
        self.taken += self.taking
        return numbers
