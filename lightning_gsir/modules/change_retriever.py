"""Our retriever."""

from typing import Any

import torch
from torch import Tensor

from lightning_gsir.datamodules.base import Spec
from lightning_gsir.datamodules.gsir import GsirData
from lightning_gsir.errors import UserError
from lightning_gsir.modules.retriever import Retriever, info_nce
from lightning_gsir.nn.changes import Changes
from lightning_gsir.nn.retrieval.change_scorer import ChangeScorer, Expert


class ChangeRetriever(Retriever):
    """Scores a picture by the state that the words call for, the predicted change, and its likeness to the past.

    Args:
        width: Of the text, and of the projected pictures.
        dropout: Of the pictures' features and the hidden layers.
        experts: The scores that add up. By default, all three.
        flow: Give a change the words and before pictures of its ancestors.
        apart: The share of the loss that trains each expert alone, so that none hides behind the others.
    """

    def __init__(
        self,
        spec: Spec,
        width: int = 128,
        dropout: float = 0.3,
        experts: tuple[Expert, ...] = ("state", "change", "likeness"),
        flow: bool = True,
        apart: float = 0.5,
        **kwargs: Any,
    ) -> None:
        super().__init__(spec, **kwargs)
        if not experts:
            raise UserError("model.experts is empty. Name at least one of state, change and likeness.")
        self.apart = apart
        self.network = ChangeScorer(spec["vocabulary"], spec["picture_width"], width, dropout, experts, flow)

    def on_fit_start(self) -> None:
        if not self.network.calibration.scale:  # weights from a checkpoint keep the calibration that they learnt with
            data: GsirData = self.trainer.datamodule  # type: ignore[attr-defined]
            self.network.calibration.fit(data.training_pairs())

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
