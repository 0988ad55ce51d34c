"""What our retriever measures once on its training data, of the pictures and of the text's pretrained vectors."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lightning_gsir.nn.changes import Changes, rows_or_zeros

_SHRINKAGE = 0.1  # of the whitening, towards the identity
_KEPT_SENTENCES, _SHARPNESS = 512, 20.0


class Calibration(nn.Module):
    """Centres and scales pictures, and whitens them by what changes do, which brings out the scene that stays."""

    mean: Tensor
    scale: Tensor  # 0 until it is fitted
    whitening: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("scale", torch.zeros(()))
        self.register_buffer("whitening", torch.eye(width))

    def fit(self, pairs: Iterable[tuple[Tensor, Tensor]]) -> None:
        """From matrices of pictures before and after. A missing before picture is zeros."""
        total, spread = torch.zeros(len(self.mean)), torch.zeros(len(self.mean), len(self.mean))
        squares, count = 0.0, 0
        for before, after in pairs:
            differences = (after - before)[before.any(1)]
            spread.addmm_(differences.T, differences)
            total, squares, count = total + after.sum(0), squares + float(after.square().sum()), count + len(after)
        self.mean.copy_(total / count)
        self.scale.fill_(max(squares / count / len(total) - float(self.mean.square().mean()), 1e-12) ** -0.5)
        if spread.any():
            variances, directions = torch.linalg.eigh(spread / spread.diagonal().mean())
            self.whitening.copy_(directions * (variances + _SHRINKAGE).rsqrt() @ directions.T)

    def forward(self, pictures: Tensor) -> Tensor:
        """The standardised pictures. Zeros stay zeros."""
        return (pictures - self.mean) * self.scale * pictures.any(1, keepdim=True)

    def whiten(self, vectors: Tensor) -> Tensor:
        return F.linear(vectors, self.whitening)


class TextCalibration(nn.Module):
    """Centres the text's vectors, which takes out what all cooking steps have in common."""

    means: Tensor
    sentences: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("means", torch.zeros(2, width))
        self.register_buffer("sentences", torch.zeros(_KEPT_SENTENCES, width))

    def fit(self, changes: Changes) -> None:
        self.means.copy_(self._vectors(changes).mean(0))
        kept = torch.arange(_KEPT_SENTENCES) * len(changes.triples) // _KEPT_SENTENCES
        self.sentences.copy_(F.normalize(changes.sentence_vectors[kept] - self.means[0].cpu()))

    def forward(self, changes: Changes) -> Tensor:
        """Unit vectors `(C, 2, width)` of each change's sentence, and of its three phrases together."""
        return F.normalize(self._vectors(changes) - self.means, dim=2)

    def popularity(self, pictures: Tensor) -> Tensor:
        """How well a picture fits training sentences at all. One that fits many says less by fitting the query's."""
        return (_SHARPNESS * F.linear(pictures, self.sentences)).exp().mean(1, keepdim=True).log() / _SHARPNESS

    @staticmethod
    def _vectors(changes: Changes) -> Tensor:
        phrases = F.normalize(rows_or_zeros(changes.phrase_vectors, changes.triples).sum(1))
        return torch.stack([changes.sentence_vectors, phrases], 1)
