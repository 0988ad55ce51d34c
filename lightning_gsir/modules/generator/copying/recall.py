"""Recognising steps that recur word for word, as in a lab's protocols, and the steps that they need."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lightning_gsir.modules.generator.copying.planner import Plan
from lightning_gsir.modules.generator.embedding import Sizes
from lightning_gsir.nn.packing import counting, owners, take
from lightning_gsir.nn.procedures import Procedures

NEW = 0  # the class of every sentence that does not recur
_EVIDENCE = 2.0  # the weight of the pictures against the order; chosen on validation recipes
_FARTHEST = 7  # steps; longer distances look the same


class Recall(nn.Module):
    """A classifier over sentences, decoded as a hidden Markov model whose transitions are counted in `chains`."""

    transitions: Tensor
    log_counts: Tensor

    def __init__(self, sizes: Sizes, classes: int, chains: Sequence[Sequence[int]], picture_dropout: float) -> None:
        super().__init__()
        self.from_step = nn.Sequential(nn.Dropout(sizes.dropout), nn.Linear(sizes.width, classes))
        self.from_picture = nn.Sequential(nn.Dropout(picture_dropout), nn.Linear(sizes.features, classes))
        follows, together = np.zeros((2, classes + 1, classes + 1), np.float32)  # the last class is start and end
        for chain in chains:
            np.add.at(follows, tuple(zip(*pairwise([classes, *chain, classes]), strict=True)), 1)
            together[np.ix_(chain, chain)] += 1
        # One more count is spread over the steps of the same recipes, since people reorder and skip.
        smoothed = follows + together / together.sum(1, keepdims=True).clip(1) + 0.03 / classes
        self.register_buffer("transitions", torch.from_numpy(smoothed / smoothed.sum(1, keepdims=True)), False)
        self.register_buffer("log_counts", torch.from_numpy(np.log1p(follows[:-1].sum(1))), False)

    def forward(self, plan: Plan) -> Tensor:
        """(steps, classes)"""
        return self.from_step(plan.steps) + self.from_picture(plan.pictures)

    def likeliest(self, logits: Tensor) -> Tensor:
        """For one recipe's steps, each one's most probable class given them all: the forward-backward algorithm."""
        evidence = ((logits - self.log_counts) * _EVIDENCE).softmax(1) + 1e-12
        moves, ahead, behind = self.transitions[:-1, :-1], [self.transitions[-1, :-1]], [self.transitions[:-1, -1]]
        for early, late in zip(evidence[:-1], evidence.flip(0)[:-1], strict=True):
            ahead.append(F.normalize(ahead[-1] * early, 1, 0, eps=0) @ moves)
            behind.append(moves @ F.normalize(behind[-1] * late, 1, 0, eps=0))
        return (torch.stack(ahead).log() + evidence.log() + torch.stack(behind[::-1]).log()).argmax(1)


class Needs(nn.Module):
    """Whether a step uses an earlier one's result, from both steps' vectors and classes, and their distance."""

    def __init__(self, sizes: Sizes, classes: int) -> None:
        super().__init__()
        width = sizes.width
        self.sentence, self.distance = nn.Embedding(classes, width), nn.Embedding(_FARTHEST + 1, width)
        self.user, self.maker, self.query = nn.Linear(width, width), nn.Linear(width, width), nn.Linear(width, width)
        self.out, self.dropout = nn.Linear(width, 1), nn.Dropout(sizes.dropout)

    def forward(self, plan: Plan, classes: Tensor, batch: Procedures) -> tuple[Tensor, np.ndarray, np.ndarray]:
        """A logit for each pair of a step and an earlier one; the step's index in the batch; the earlier's number."""
        later, number = owners(batch.step_numbers), counting(batch.step_numbers)
        earlier = later - batch.step_numbers[later] + number
        x = self.dropout(plan.steps + self.sentence(classes))
        distance = take(self.distance.weight, (later - earlier).clip(max=_FARTHEST))
        hidden = F.gelu(take(self.user(x), later) + take(self.maker(x), earlier) + distance)
        logits = self.out(hidden)[:, 0] + (take(self.query(x), later) * take(x, earlier)).sum(1) * x.shape[1] ** -0.5
        return logits, later, number
