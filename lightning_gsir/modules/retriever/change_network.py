"""Our retriever's network: three experts, each of which scores a change and a picture."""

from collections.abc import Callable, Sequence
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.utils.checkpoint import checkpoint

from lightning_gsir.datamodules.gsir import GsirSpec
from lightning_gsir.modules.retriever.calibration import Calibration, TextCalibration
from lightning_gsir.nn.changes import Changes, rows_or_zeros

Expert = Literal["state", "change", "likeness"]
LIKENESS_MEASURES, _MEASURES_BEFORE_0_5 = 9, 8
_MEASURE_SCALE = 4.0  # brings cosines to the size that a layer's first weights expect
_SHARPNESS = 10.0  # of a cosine, at the start
_ROUGH_WEIGHT = 20.0  # of a cosine, in finding candidates
_JUDGE_WIDTH = 32
_NARROW = 256  # of wider features, the whitening fits the training pictures too closely to learn from
_PAIRS_AT_ONCE = 2**19


def _mlp(inputs: int, width: int, dropout: float) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, 2 * width), nn.GELU(), nn.Dropout(dropout), nn.Linear(2 * width, width))


class ChangeScorer(nn.Module):
    """- `state` knows what the result of these words looks like.
    - `change` adds a predicted change to the before picture.
    - `likeness` judges how alike the picture is to those before the change and its ancestors. Alike is good, since it
      is the same kitchen; but nearly the same means that nothing has happened yet.

    A picture's vector holds its `state` and `change` vectors, the centred picture, and two numbers. A change's holds
    its own two vectors, a guide for `likeness`, and *probes*, whose products with the centred picture are cosines.
    """

    def __init__(self, spec: GsirSpec, width: int, dropout: float, experts: Sequence[Expert], flow: bool) -> None:
        super().__init__()
        self.experts, self.follows_flow, self.width = experts, flow, width
        self.picture_width, self.finetunes = spec.picture_width, spec.finetune
        self.projects_whitened = spec.in_context and spec.picture_width <= _NARROW
        self.text_probes = 3 if spec.one_space else 0
        self.calibration = Calibration(spec.picture_width)
        self.dropout = nn.Dropout(dropout)
        self.words = nn.Embedding(spec.vocabulary, 3 * width, padding_idx=0)  # a vector for each place in the triple
        self.words.weight.data *= 0.3
        self.context = nn.Linear(2 * width, width)
        self.state_of_text = _mlp(width, width, dropout)
        self.state_of_picture = _mlp(spec.picture_width, width, dropout)
        self.project, self.change = nn.Linear(spec.picture_width, width, bias=False), _mlp(2 * width, width, dropout)
        self.log_sharpness = nn.Parameter(torch.zeros(2))
        self.judge_text = nn.Linear(width, _JUDGE_WIDTH)
        self.judge_measures = nn.Linear(LIKENESS_MEASURES if spec.in_context else _MEASURES_BEFORE_0_5, _JUDGE_WIDTH)
        self.judge = nn.Linear(_JUDGE_WIDTH, 1)
        self.neighbours = nn.Linear(2 * width, width) if spec.in_context else None
        self.text_calibration = TextCalibration(spec.text_width) if spec.text_width else None
        self.pretrained = nn.Linear(2 * spec.text_width, width) if spec.text_width else None

    def embed_changes(self, changes: Changes, before: Tensor) -> Tensor:
        ancestors = changes.ancestors if self.follows_flow else torch.full_like(changes.ancestors[:, :1], -1)
        meanings = self.text_calibration(changes) if self.text_calibration else None
        text = self._text(changes, ancestors, meanings)
        standard = self.calibration(before)
        whitened = F.normalize(self.calibration.whiten(standard))
        start = self._projected(standard, whitened)
        sharpness = _SHARPNESS * self.log_sharpness.exp()
        # The whitening is symmetric, so the change can apply the picture's too, and a gallery takes half the memory.
        probe = self.calibration.whiten(whitened)
        parts = [
            sharpness[0] * F.normalize(self.state_of_text(text)),
            sharpness[1] * F.normalize(start + self.change(torch.cat([text, start], 1))),
            0.3 * self.judge_text(self.dropout(text)),
            F.normalize(standard),
            probe,
            rows_or_zeros(probe, ancestors).flatten(1),
        ]
        if meanings is not None and self.text_probes:
            others = (changes.recipes[:, None] == changes.recipes).fill_diagonal_(False)
            parts += [meanings.flatten(1), F.normalize(others.float() @ meanings[:, 0])]
        return torch.cat(parts, 1)

    def embed_pictures(self, pictures: Tensor) -> Tensor:
        standard = self.calibration(pictures)
        centred = F.normalize(standard)
        whitened = self.calibration.whiten(centred)
        shrink = 1 / whitened.norm(dim=1, keepdim=True).clamp(min=1e-6)
        state, projected = self.state_of_picture(self.dropout(standard)), self._projected(standard, whitened * shrink)
        reads = self.text_calibration if self.text_probes else None
        popularity = reads.popularity(centred) if reads else torch.zeros_like(shrink)
        return torch.cat([F.normalize(state), F.normalize(projected), centred, shrink, popularity], 1)

    def forward(self, changes: Tensor, pictures: Tensor) -> tuple[Tensor, Tensor]:
        """The experts' scores `(C, P, experts)`, and the measures that need no training `(C, P, measures)`.

        Those are the likeness measures; then, where text and pictures share a space, the picture's cosines to the
        sentence, to the phrases and to the rest of the recipe, and its popularity.
        """
        state, change, guide, probes = self._parts(changes)
        its_state, projected, centred, shrink, popularity = pictures.split(
            [self.width, self.width, self.picture_width, 1, 1], 1
        )
        if not self.finetunes:  # then no weight shapes them, and most of the backward pass would be for nothing
            probes, centred, shrink, popularity = map(Tensor.detach, (probes, centred, shrink, popularity))
        cosines = F.linear(probes.flatten(0, 1), centred.contiguous()).unflatten(0, probes.shape[:2])
        lineage = slice(1, probes.shape[1] - self.text_probes)
        measures = _likeness_measures(cosines[:, 0], cosines[:, lineage] * shrink.T, probes[:, lineage].any(2))
        experts = {
            "state": lambda: state @ its_state.T,
            "change": lambda: change @ projected.T,
            "likeness": lambda: self._likeness(measures, guide),
        }
        scores = torch.stack([experts[name]() for name in self.experts], 2)
        if self.text_probes:
            meaning = torch.stack([*cosines[:, lineage.stop :].unbind(1), popularity.T.expand_as(cosines[:, 0])], 2)
            measures = torch.cat([measures, _MEASURE_SCALE * meaning], 2)
        return scores, measures

    def rough(self, changes: Tensor, pictures: Tensor, trust: Tensor) -> Tensor:
        """What a dot product can say of the score: `state` and `change` by their `trust`, and that alike is good."""
        state, change, _, probes = self._parts(changes)
        weights = dict(zip(self.experts, trust, strict=True))
        lineage, text = probes[:, 1:].tensor_split([probes.shape[1] - 1 - self.text_probes], 1)
        earlier = lineage[:, 1:].sum(1) / lineage[:, 1:].any(2).sum(1, keepdim=True).clamp(min=1)
        usual_shrink = pictures[:, -2].mean()
        probe = _ROUGH_WEIGHT * ((lineage[:, 0] + earlier / 2) * usual_shrink + text[:, :1].sum(1))
        return F.pad(torch.cat([weights.get("state", 0) * state, weights.get("change", 0) * change, probe], 1), (0, 2))

    def _likeness(self, measures: Tensor, guide: Tensor) -> Tensor:
        hidden = self.judge_measures(measures[..., : self.judge_measures.in_features]) + guide[:, None]
        return 2 * self.judge(F.gelu(hidden))[..., 0]

    def _parts(self, changes: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """The probes are of the before picture; of it and its ancestors', whitened; and of the text."""
        state, change, guide, probes = changes.split(
            [self.width, self.width, _JUDGE_WIDTH, changes.shape[1] - 2 * self.width - _JUDGE_WIDTH], 1
        )
        return state, change, guide, probes.unflatten(1, (-1, self.picture_width))

    def _projected(self, standard: Tensor, whitened: Tensor) -> Tensor:
        return self.project(self.dropout(whitened * self.picture_width**0.5 if self.projects_whitened else standard))

    def _text(self, changes: Changes, ancestors: Tensor, meanings: Tensor | None) -> Tensor:
        phrases = self.words(changes.words).sum(1) * changes.words.count_nonzero(1)[:, None].rsqrt()
        places = torch.arange(3, device=phrases.device)
        own = rows_or_zeros(phrases, changes.triples).unflatten(2, (3, -1))[:, places, places].sum(1)
        if self.pretrained and meanings is not None:
            own = own + 0.3 * self.pretrained(self.dropout(meanings.flatten(1))) * meanings.shape[2] ** 0.5
        parents = rows_or_zeros(own, changes.sources).sum(1) * self.follows_flow
        lineage = rows_or_zeros(own, ancestors).sum(1) * (ancestors >= 0).sum(1, keepdim=True).clamp(min=1).rsqrt()
        text = own + 0.3 * self.context(torch.cat([parents, lineage], 1))
        if self.neighbours:  # now and then one is left out, since a user's query may come alone
            around = F.dropout1d(rows_or_zeros(own, changes.neighbours), self.dropout.p / 2, self.training)
            text = text + 0.3 * self.neighbours(around.flatten(1))
        return F.layer_norm(text, own.shape[1:])


def _likeness_measures(plain: Tensor, whitened: Tensor, present: Tensor) -> Tensor:
    """From cosines to the before picture `(C, P)`, and to the lineage's `(C, 1 + ancestors, P)`, to `(C, P, 9)`."""
    own, earlier, count = whitened[:, 0], whitened[:, 1:], present[:, 1:].sum(1, keepdim=True)
    nearest = earlier.masked_fill(~present[:, 1:, None], -1).amax(1) * (count > 0)
    mean, has_ancestors = earlier.sum(1) / count.clamp(min=1), (count > 0).to(own.dtype).expand_as(own)
    measures = [own, plain, _closeness(own), _closeness(plain), nearest, mean, earlier[:, 0], has_ancestors]
    return _MEASURE_SCALE * torch.stack([*measures, _closeness(nearest)], 2)


def _closeness(cosines: Tensor) -> Tensor:
    """Spreads out the cosines next to 1."""
    return (1.01 - cosines).log() / 2


def in_parts(score: Callable[[Tensor, Tensor], Tensor], changes: Tensor, pictures: Tensor) -> Tensor:
    """Each pair takes a hundred numbers. Many pairs go in parts, which the backward pass computes again."""
    if len(changes) * len(pictures) <= _PAIRS_AT_ONCE:
        return score(changes, pictures)
    parts = changes.split(max(1, _PAIRS_AT_ONCE // len(pictures)))
    return torch.cat([checkpoint(score, part, pictures, use_reentrant=False) for part in parts])
