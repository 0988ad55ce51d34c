"""Our retriever."""

import re
from collections.abc import Iterator
from functools import partial
from random import Random
from typing import Any

import numpy as np
import torch
from torch import Tensor

from lightning_gsir.datamodules.gsir import GsirBatch, GsirData, GsirSpec, query_indexes
from lightning_gsir.errors import UserError
from lightning_gsir.modules.base import Schedule
from lightning_gsir.modules.retriever.base import Retriever, info_nce
from lightning_gsir.modules.retriever.change_network import ChangeScorer, Expert, in_parts
from lightning_gsir.modules.retriever.referee import Referee
from lightning_gsir.nn.changes import Changes, rows_or_zeros
from lightning_gsir.schema import Recipe

_SHIFTED_COPIES = 8
_ENOUGH_PAIRS = 20_000  # for a covariance, at ten times the width of the widest encoders
_ENOUGH_TEXTS = 2_000
_UNSEEN_EVERY = 3  # the understudy never learns from every third training recipe
_FEW_WEIGHTS_RATE = 8  # times the learning rate: the few weights that read cosines must keep up with the many others
_FEW_WEIGHTS = re.compile(r"referee\.|\.judge(_measures)?\.")


class ChangeRetriever(Retriever):
    """Scores a picture by the state that the words call for, the predicted change, and its likeness to the past.

    On open text, experts do far better on their training recipes than on new ones, so how to weigh them cannot be
    learnt there. An understudy, a second copy of them, learns from two thirds of the recipes. On the other third, a
    referee learns to weigh its scores. In use, the referee weighs the experts that learnt from all.

    Args:
        width: The size of the text's vectors and of the projected pictures.
        dropout: The dropout on the pictures' features and on the hidden layers.
        experts: The scores that are weighed. By default, all three.
        flow: Give a change the words and before pictures of its ancestors.
        apart: The share of the loss that trains each expert alone, so that none hides behind the others.
        referee: With a text encoder, learn to weigh the experts, and its cosines of text and pictures. If not, the
            experts add up.
    """

    gains_from_cpu_kernels = True

    def __init__(
        self,
        spec: GsirSpec,
        width: int = 128,
        dropout: float = 0.3,
        experts: tuple[Expert, ...] = ("state", "change", "likeness"),
        flow: bool = True,
        apart: float = 0.3,
        learning_rate: float = 3e-3,
        weight_decay: float = 0.05,
        warmup: float = 0.1,
        schedule: Schedule = "cosine",
        referee: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(
            spec, learning_rate=learning_rate, weight_decay=weight_decay, warmup=warmup, schedule=schedule, **kwargs
        )
        if not experts:
            raise UserError("model.experts is empty. Name at least one of state, change and likeness.")
        self.apart = apart
        self.network = ChangeScorer(spec, width, dropout, experts, flow)
        self.referee = None
        if referee and spec.text_encoder:
            self.understudy = ChangeScorer(spec, width, dropout, experts, flow)
            self.referee = Referee(len(experts), "likeness" in experts, spec.one_space)

    def learning_rate_of(self, name: str) -> float:
        faster = self.spec.in_context and _FEW_WEIGHTS.search(name)
        return super().learning_rate_of(name) * (_FEW_WEIGHTS_RATE if faster else 1)

    def calibrate(self, data: GsirData) -> None:
        if self.network.calibration.scale:  # weights from a checkpoint keep the calibration that they learnt with
            return
        recipes = [(position, r) for position, r in enumerate(data.splits["train"]) if data.has_loss(r)]
        _calibrate(self.network, data, [recipe for _, recipe in recipes])
        if self.referee:
            seen = [recipe for position, recipe in recipes if not _is_unseen(position)]
            _calibrate(self.understudy, data, seen or [recipes[0][1]])

    def embed_changes(self, changes: Changes, before: Tensor) -> Tensor:
        with self._in_float32():
            return self.network.embed_changes(changes, before)

    def embed_pictures(self, pictures: Tensor) -> Tensor:
        with self._in_float32():
            return self.network.embed_pictures(pictures)

    def similarity(self, changes: Tensor, pictures: Tensor) -> Tensor:
        with self._in_float32():
            return in_parts(partial(self._weighed, self.network), changes, pictures)

    def rough(self, changes: Tensor, pictures: Tensor) -> Tensor | None:
        if not self.spec.in_context:
            return None
        trust = self.referee.trust if self.referee else changes.new_ones(len(self.network.experts))
        return self.network.rough(changes, pictures, trust)

    def contrast(self, changes: Tensor, pictures: Tensor, same: Tensor) -> Tensor:
        return self._experts_loss(self.network, changes, pictures, same)

    def loss(self, batch: GsirBatch) -> Tensor:
        with self._in_float32():
            return super().loss(batch) + (self._rehearsal_loss(batch) if self.referee else 0)

    def _rehearsal_loss(self, batch: GsirBatch) -> Tensor:
        """The understudy's on the recipes that it learns from, and the referee's on the others."""
        features, positions = batch.pictures.detach(), batch.recipes or range(len(batch.queries_per_recipe))

        def embedded() -> list[Tensor]:
            changes = self.understudy.embed_changes(batch.changes, rows_or_zeros(features, batch.before))
            return [changes.index_select(0, batch.queries), self.understudy.embed_pictures(features[batch.after])]

        self.understudy.eval()  # the referee must see it as the experts will be used, without dropout
        with torch.no_grad():
            in_use = embedded()
        self.understudy.train(self.training)
        unseen = np.repeat([_is_unseen(position) for position in positions], batch.queries_per_recipe)
        own = [*embedded(), *in_use, batch.identity, torch.from_numpy(unseen).to(self.device).long()]
        changes, pictures, *in_use, identity, is_unseen = self._of_all_processes(own, not batch.is_stand_in)
        learnt, judged = (is_unseen == 0).nonzero()[:, 0], is_unseen.nonzero()[:, 0]
        same = identity[:, None] == identity
        learning = self._experts_loss(
            self.understudy, changes.index_select(0, learnt), pictures.index_select(0, learnt), same[learnt][:, learnt]
        )
        scores = in_parts(partial(self._weighed, self.understudy, learns=False), in_use[0][judged], in_use[1][judged])
        return learning + info_nce(scores, same[judged][:, judged])

    def _experts_loss(self, network: ChangeScorer, changes: Tensor, pictures: Tensor, same: Tensor) -> Tensor:
        scores = in_parts(lambda *vectors: network(*vectors)[0], changes, pictures)
        alone = torch.stack([info_nce(expert, same) for expert in scores.unbind(2)]).sum()
        return (1 - self.apart) * info_nce(scores.sum(2), same) + self.apart * alone

    def _weighed(self, network: ChangeScorer, changes: Tensor, pictures: Tensor, learns: bool = True) -> Tensor:
        with torch.set_grad_enabled(learns and torch.is_grad_enabled()):
            scores, measures = network(changes, pictures)
        return self.referee(scores, measures) if self.referee else scores.sum(2)

    def _in_float32(self) -> torch.autocast:
        """Cosines next to 1 tell whether anything has happened, and half precision rounds them to above 1."""
        return torch.autocast(self.device.type, enabled=False)


def _is_unseen(position: int) -> bool:
    return position % _UNSEEN_EVERY == _UNSEEN_EVERY - 1


def _calibrate(network: ChangeScorer, data: GsirData, recipes: list[Recipe]) -> None:
    network.calibration.fit(_training_pairs(data, recipes))
    if network.text_calibration:
        changes = sum(len(recipe.changes) for recipe in recipes)
        network.text_calibration.fit(data.changes_of(recipes[:: max(1, changes // _ENOUGH_TEXTS)])[0])


def _training_pairs(data: GsirData, recipes: list[Recipe]) -> Iterator[tuple[Tensor, Tensor]]:
    """The recipes' features before and after their queries, with zeros for no picture."""
    random, zeros = Random(0), np.zeros(data.store.width, np.float32)
    pairs = sum(len(query_indexes(recipe)) for recipe in recipes)
    count = min(_SHIFTED_COPIES if data.shift else 1, max(1, _ENOUGH_PAIRS // pairs))
    for recipe in recipes[:: max(1, pairs // _ENOUGH_PAIRS)]:
        copies = [data.shifted(recipe, random) for _ in range(count)]
        pictures = [(c.before, c.after) for copy in copies for c in copy.changes if c.after is not None]
        rows = np.array([[zeros if p is None else data.store.picture(recipe, p) for p in pair] for pair in pictures])
        yield torch.from_numpy(rows[:, 0]), torch.from_numpy(rows[:, 1])
