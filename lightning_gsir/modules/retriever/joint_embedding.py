"""The two retrievers of Shirai et al."""

from typing import Any

import torch
from torch import Tensor

from lightning_gsir.datamodules.gsir import GsirSpec
from lightning_gsir.modules.retriever.base import Retriever
from lightning_gsir.modules.retriever.joint_network import JointEmbedding, sample_negatives, triplet_loss
from lightning_gsir.modules.retriever.level_by_level import LevelByLevel
from lightning_gsir.nn.changes import Changes


class JointEmbeddingRetriever(Retriever):
    """Embeds a change and the picture after it in one space, with a triplet loss.

    Args:
        triple: Give the model the action, the object and the destination.
        before: Give the model the picture before the change.
        word_width: The size of a word vector, the paper's d_v.
        text_width: The size of a phrase's vector, the paper's d_t.
        joint_width: The size of the joint space, the paper's d_e.
        margin: The margin of the triplet loss. The paper's δ.
    """

    follows_flow = False
    gains_from_cpu_kernels = True

    def __init__(
        self,
        spec: GsirSpec,
        triple: bool = True,
        before: bool = True,
        word_width: int = 496,
        text_width: int = 512,
        joint_width: int = 128,
        margin: float = 0.1,
        learning_rate: float = 1e-5,
        **kwargs: Any,
    ) -> None:
        super().__init__(spec, learning_rate=learning_rate, **kwargs)
        self.margin = margin
        widths = spec.picture_width, word_width, text_width, joint_width
        self.network = JointEmbedding(spec.vocabulary, *widths, triple, before, self.follows_flow, spec.text_width)
        self.network.level_layer = LevelByLevel

    def embed_changes(self, changes: Changes, before: Tensor) -> Tensor:
        return self.network.embed_changes(changes, before)

    def embed_pictures(self, pictures: Tensor) -> Tensor:
        return self.network.embed_pictures(pictures)  # unit vectors: their dot product ranks as eq. 8's distance does

    def contrast(self, changes: Tensor, pictures: Tensor, same: Tensor) -> Tensor:
        seed = hash((self.seed, self.global_step)) if self.training else 0  # the same in every process
        generator = torch.Generator().manual_seed(seed)
        return triplet_loss(changes, pictures, sample_negatives(same, generator), self.margin) / len(same)


class FlowRetriever(JointEmbeddingRetriever):
    """The same, where an object or destination that an earlier change made is that change's predicted state."""

    follows_flow = True
