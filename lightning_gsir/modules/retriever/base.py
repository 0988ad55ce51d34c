"""The base of every retriever."""

from abc import abstractmethod

import torch
from torch import Tensor

from lightning_gsir.callbacks.retrieval import QueryVectors
from lightning_gsir.datamodules.gsir import GsirBatch, GsirSpec
from lightning_gsir.metrics.retrieval import dot, rank, rank_in_two_stages
from lightning_gsir.modules.base import RecipeModule
from lightning_gsir.nn.changes import Changes, rows_or_zeros

LARGE_GALLERY, CANDIDATES = 5_000, 256


class Retriever(RecipeModule[GsirBatch]):
    """Embeds changes and pictures apart, so that a query cannot see an after picture."""

    task = "retrieval"
    spec: GsirSpec
    gains_from_bf16 = False  # its products have few rows, and close scores need the digits

    @abstractmethod
    def embed_changes(self, changes: Changes, before: Tensor) -> Tensor:
        """A vector for each change. `before` is `(C, picture_width)`, with zeros where a change has no picture.

        A change may look at its own row and at those of its ancestors in the flow. Any other may be its answer.
        """

    @abstractmethod
    def embed_pictures(self, pictures: Tensor) -> Tensor:
        """A vector for each picture of `(n, picture_width)`, each on its own."""

    def similarity(self, changes: Tensor, pictures: Tensor) -> Tensor:
        """How well each picture fits each change, `(changes, pictures)`."""
        return dot(changes, pictures)

    def rough(self, changes: Tensor, pictures: Tensor) -> Tensor | None:
        """For a costly `similarity`: vectors whose dot products with `pictures` find a large gallery's candidates."""
        return None

    def rank(self, changes: Tensor, gallery: Tensor, answers: Tensor, top: int = 10) -> tuple[Tensor, Tensor]:
        """The rank from 1 of each change's answer, and its `top` pictures, as indexes of the gallery."""
        if len(gallery) > LARGE_GALLERY and (rough := self.rough(changes, gallery)) is not None:
            return rank_in_two_stages(changes, rough, gallery, answers, self.similarity, max(CANDIDATES, top), top)
        return rank(changes, gallery, answers, self.similarity, top)

    def contrast(self, changes: Tensor, pictures: Tensor, same: Tensor) -> Tensor:
        """The mean loss of `n` pairs. `same` `(n, n)` marks pairs with one picture. By default, InfoNCE."""
        return info_nce(self.similarity(changes, pictures), same)

    def forward(self, batch: GsirBatch) -> tuple[Tensor, Tensor]:
        """The vectors of the queries, and of their after pictures."""
        changes = self.embed_changes(batch.changes, rows_or_zeros(batch.pictures, batch.before))
        return changes.index_select(0, batch.queries).float(), self.embed_pictures(batch.pictures[batch.after]).float()

    def loss(self, batch: GsirBatch) -> Tensor:
        changes, pictures, identity = self._of_all_processes([*self(batch), batch.identity], not batch.is_stand_in)
        return self.contrast(changes, pictures, identity[:, None] == identity)

    def loss_terms(self, batch: GsirBatch) -> int:
        return len(batch.queries)

    def predict(self, batch: GsirBatch) -> list[QueryVectors]:
        changes, pictures = (vectors.cpu().split(batch.queries_per_recipe) for vectors in self(batch))
        return [QueryVectors(c.clone(), p.clone()) for c, p in zip(changes, pictures, strict=True)]

    def _of_all_processes(self, tensors: list[Tensor], counts: bool) -> list[Tensor]:
        """The rows of every process in turn, with gradients, so that negatives come from the global batch."""
        if not (self._trainer and self.trainer.training) or self.trainer.world_size == 1:
            return tensors
        gather = self.trainer.strategy.all_gather
        sizes = gather(torch.tensor(len(tensors[0]) * counts, device=self.device))
        longest = int(sizes.max())
        real = torch.arange(longest, device=self.device) < sizes[:, None]
        padded = (torch.cat([rows, rows.new_zeros(longest, *rows.shape[1:])])[:longest] for rows in tensors)
        return [gather(rows, sync_grads=rows.requires_grad)[real] for rows in padded]


def info_nce(scores: Tensor, same: Tensor) -> Tensor:
    """Each change must pick its own picture among those of the batch `(n, n)`. A copy of its own is no rival."""
    own = torch.eye(len(same), dtype=torch.bool, device=same.device)
    return -scores.masked_fill(same & ~own, -torch.inf).log_softmax(1).diagonal().sum() / max(1, len(scores))
