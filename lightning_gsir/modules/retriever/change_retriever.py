"""Our retriever."""

from collections.abc import Iterator
from random import Random
from typing import Any

import numpy as np
import torch
from torch import Tensor

from lightning_gsir.datamodules.gsir import GsirData, GsirSpec, query_indexes
from lightning_gsir.errors import UserError
from lightning_gsir.modules.base import Schedule
from lightning_gsir.modules.retriever.base import Retriever, info_nce
from lightning_gsir.modules.retriever.change_network import ChangeScorer, Expert
from lightning_gsir.nn.changes import Changes

_SHIFTED_COPIES = 8
_ENOUGH_PAIRS = 20_000  # for a covariance, at ten times the width of the widest encoders


class ChangeRetriever(Retriever):
    """Scores a picture by the state that the words call for, the predicted change, and its likeness to the past.

    Args:
        width: The size of the text's vectors and of the projected pictures.
        dropout: The dropout on the pictures' features and on the hidden layers.
        experts: The scores that add up. By default, all three.
        flow: Give a change the words and before pictures of its ancestors.
        apart: The share of the loss that trains each expert alone, so that none hides behind the others.
    """

    gains_from_cpu_kernels = True

    def __init__(
        self,
        spec: GsirSpec,
        width: int = 128,
        dropout: float = 0.3,
        experts: tuple[Expert, ...] = ("state", "change", "likeness"),
        flow: bool = True,
        apart: float = 0.5,
        learning_rate: float = 3e-3,
        weight_decay: float = 0.05,
        warmup: float = 0.1,
        schedule: Schedule = "cosine",
        **kwargs: Any,
    ) -> None:
        super().__init__(
            spec, learning_rate=learning_rate, weight_decay=weight_decay, warmup=warmup, schedule=schedule, **kwargs
        )
        if not experts:
            raise UserError("model.experts is empty. Name at least one of state, change and likeness.")
        self.apart = apart
        self.network = ChangeScorer(spec.vocabulary, spec.picture_width, width, dropout, experts, flow)

    def calibrate(self, data: GsirData) -> None:
        if not self.network.calibration.scale:  # weights from a checkpoint keep the calibration that they learnt with
            self.network.calibration.fit(_training_pairs(data))

    def embed_changes(self, changes: Changes, before: Tensor) -> Tensor:
        return self.network.embed_changes(changes, before)

    def embed_pictures(self, pictures: Tensor) -> Tensor:
        return self.network.embed_pictures(pictures)

    def similarity(self, changes: Tensor, pictures: Tensor) -> Tensor:
        return self.network.scores(changes, pictures).sum(0)

    def contrast(self, changes: Tensor, pictures: Tensor, same: Tensor) -> Tensor:
        scores = self.network.scores(changes, pictures)
        alone = torch.stack([info_nce(expert, same) for expert in scores]).sum()
        return (1 - self.apart) * info_nce(scores.sum(0), same) + self.apart * alone


def _training_pairs(data: GsirData) -> Iterator[tuple[Tensor, Tensor]]:
    """Training recipes' features before and after their queries, with zeros for no picture."""
    random, zeros = Random(0), np.zeros(data.store.width, np.float32)
    recipes = list(filter(data.has_loss, data.splits["train"]))
    pairs = sum(len(query_indexes(recipe)) for recipe in recipes)
    count = min(_SHIFTED_COPIES if data.shift else 1, max(1, _ENOUGH_PAIRS // pairs))
    for recipe in recipes[:: max(1, pairs // _ENOUGH_PAIRS)]:
        copies = [data.shifted(recipe, random) for _ in range(count)]
        pictures = [(c.before, c.after) for copy in copies for c in copy.changes if c.after is not None]
        rows = np.array([[zeros if p is None else data.store.picture(recipe, p) for p in pair] for pair in pictures])
        yield torch.from_numpy(rows[:, 0]), torch.from_numpy(rows[:, 1])
