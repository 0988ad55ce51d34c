"""Our retriever's network: three experts, whose scores of a change and a picture add up."""

from collections.abc import Iterable, Sequence
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.utils.checkpoint import checkpoint

from lightning_gsir.nn.changes import Changes, rows_or_zeros

Expert = Literal["state", "change", "likeness"]
_SHRINKAGE = 0.1  # of the whitening, towards the identity
_SHARPNESS = 10.0  # of a cosine, at the start
_MEASURES, _JUDGE_WIDTH = 8, 32
_PAIRS_AT_ONCE = 2**19


def _mlp(inputs: int, width: int, dropout: float) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, 2 * width), nn.GELU(), nn.Dropout(dropout), nn.Linear(2 * width, width))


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

    def forward(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        """The standardised pictures, and their whitened unit vectors. Zeros stay zeros."""
        standard = (pictures - self.mean) * self.scale * pictures.any(1, keepdim=True)
        return standard, F.normalize(F.linear(standard, self.whitening))


class ChangeScorer(nn.Module):
    """- `state` knows what the result of these words looks like.
    - `change` adds a predicted change to the before picture.
    - `likeness` judges how alike the picture is to those before the change and its ancestors. Alike is good, since it
      is the same kitchen; but nearly the same means that nothing has happened yet.
    """

    def __init__(
        self, vocabulary: int, picture_width: int, width: int, dropout: float, experts: Sequence[Expert], flow: bool
    ) -> None:
        super().__init__()
        self.experts, self.follows_flow, self.width = experts, flow, width
        self.calibration = Calibration(picture_width)
        self.dropout = nn.Dropout(dropout)
        self.words = nn.Embedding(vocabulary, 3 * width, padding_idx=0)  # a vector for each place in the triple
        self.words.weight.data *= 0.3
        self.context = nn.Linear(2 * width, width)
        self.state_of_text, self.state_of_picture = _mlp(width, width, dropout), _mlp(picture_width, width, dropout)
        self.project, self.change = nn.Linear(picture_width, width, bias=False), _mlp(2 * width, width, dropout)
        self.log_sharpness = nn.Parameter(torch.zeros(2))
        self.judge_text, self.judge_measures = nn.Linear(width, _JUDGE_WIDTH), nn.Linear(_MEASURES, _JUDGE_WIDTH)
        self.judge = nn.Linear(_JUDGE_WIDTH, 1)

    def embed_changes(self, changes: Changes, before: Tensor) -> Tensor:
        """All that `scores` needs of each change, side by side."""
        ancestors = changes.ancestors if self.follows_flow else torch.full_like(changes.ancestors[:, :1], -1)
        text = self._text(changes, ancestors)
        standard, whitened = self.calibration(before)
        start = self.project(self.dropout(standard))
        sharpness = _SHARPNESS * self.log_sharpness.exp()
        parts = [
            sharpness[0] * F.normalize(self.state_of_text(text)),
            sharpness[1] * F.normalize(start + self.change(torch.cat([text, start], 1))),
            0.3 * self.judge_text(self.dropout(text)),
            F.normalize(standard),
            whitened,
            rows_or_zeros(whitened, ancestors).flatten(1),
        ]
        return torch.cat(parts, 1)

    def embed_pictures(self, pictures: Tensor) -> Tensor:
        standard, whitened = self.calibration(pictures)
        state, projected = self.state_of_picture(self.dropout(standard)), self.project(self.dropout(standard))
        return torch.cat([F.normalize(state), F.normalize(projected), F.normalize(standard), whitened], 1)

    def scores(self, changes: Tensor, pictures: Tensor) -> Tensor:
        """`(experts, changes, pictures)`"""
        width, picture_width = self.width, len(self.calibration.mean)
        state, change, text, before, lineage = changes.tensor_split(
            [width, 2 * width, 2 * width + _JUDGE_WIDTH, 2 * width + _JUDGE_WIDTH + picture_width], 1
        )
        its_state, projected, standard, whitened = pictures.split([width, width, picture_width, picture_width], 1)
        lineage = lineage.unflatten(1, (-1, picture_width))  # its own before picture, then its ancestors'
        experts = {
            "state": lambda: state @ its_state.T,
            "change": lambda: change @ projected.T,
            "likeness": lambda: self._likeness(text, before, lineage, standard, whitened),
        }
        return torch.stack([experts[name]() for name in self.experts])

    def _text(self, changes: Changes, ancestors: Tensor) -> Tensor:
        phrases = self.words(changes.words).sum(1) * changes.words.count_nonzero(1)[:, None].rsqrt()
        places = torch.arange(3, device=phrases.device)
        own = rows_or_zeros(phrases, changes.triples).unflatten(2, (3, -1))[:, places, places].sum(1)
        parents = rows_or_zeros(own, changes.sources).sum(1) * self.follows_flow
        lineage = rows_or_zeros(own, ancestors).sum(1) * (ancestors >= 0).sum(1, keepdim=True).clamp(min=1).rsqrt()
        return F.layer_norm(own + 0.3 * self.context(torch.cat([parents, lineage], 1)), own.shape[1:])

    def _likeness(self, text: Tensor, before: Tensor, lineage: Tensor, standard: Tensor, whitened: Tensor) -> Tensor:
        """Each pair takes a hundred numbers. Many pairs go in parts, which the backward pass computes again."""

        def judged(text: Tensor, before: Tensor, lineage: Tensor) -> Tensor:
            return self._judge(text, before @ standard.T, lineage @ whitened.T, lineage.any(2))

        if len(text) <= (rows := max(1, _PAIRS_AT_ONCE // len(standard))):
            return judged(text, before, lineage)
        parts = zip(text.split(rows), before.split(rows), lineage.split(rows), strict=True)
        return torch.cat([checkpoint(judged, *part, use_reentrant=False) for part in parts])

    def _judge(self, text: Tensor, plain: Tensor, whitened: Tensor, present: Tensor) -> Tensor:
        """From cosines to the before picture `(C, P)`, and to the lineage's `(C, 1 + ancestors, P)`, to `(C, P)`."""
        own, earlier, count = whitened[:, 0], whitened[:, 1:], present[:, 1:].sum(1, keepdim=True)
        nearest = earlier.masked_fill(~present[:, 1:, None], -1).amax(1) * (count > 0)
        closeness = [(1.01 - cosine).log() / 2 for cosine in (own, plain)]  # spreads out the cosines next to 1
        measures = [own, plain, *closeness, nearest, earlier.sum(1) / count.clamp(min=1), earlier[:, 0]]
        measures.append((count > 0).to(own.dtype).expand_as(own))
        return 2 * self.judge(F.gelu(self.judge_measures(4 * torch.stack(measures, 2)) + text[:, None]))[..., 0]
