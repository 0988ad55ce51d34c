"""The last stage of our retriever: from the experts' scores and some cosines to one score."""

import torch
from torch import Tensor, nn

from lightning_gsir.modules.retriever.change_network import LIKENESS_MEASURES

_TRUST = 0.7  # at the start. Each expert is trained to be sure alone, so their plain sum is too sure.
_MEANING = (4.0, 0.0, 0.0, -2.8)  # at the start: the sentence's cosine, less the picture's popularity


class Referee(nn.Module):
    """Weighs each expert, and the cosines where a pretrained encoder compares text with pictures (`meaning`).

    It has at most 16 weights and sees no words, so it cannot learn recipes by heart.
    """

    def __init__(self, experts: int, likeness: bool, meaning: bool) -> None:
        super().__init__()
        self.trust = nn.Parameter(torch.full((experts,), _TRUST))
        self.cosines = nn.Parameter(torch.tensor((0.0,) * LIKENESS_MEASURES * likeness + _MEANING)) if meaning else None

    def forward(self, scores: Tensor, measures: Tensor) -> Tensor:
        """From `(C, P, experts)` and `(C, P, measures)` to `(C, P)`."""
        weighed = (scores * self.trust).sum(2)
        if self.cosines is None:
            return weighed
        return weighed + (measures[..., -len(self.cosines) :] * self.cosines).sum(2)
