"""A network that corrects the untrained weights of laying each step at each row."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lightning_gsir.features.clues import Clues
from lightning_gsir.features.said import MEASURES
from lightning_gsir.modules.aligner.lattice import Potentials
from lightning_gsir.modules.aligner.untrained import cuts

_MATCH_WIDTH, _TEXT_TRAITS = 32, 8
_NOISE = 0.5


class _Match(nn.Module):
    """Learns how a step's text looks in picture features of any encoder."""

    def __init__(self, text_width: int, picture_width: int) -> None:
        super().__init__()
        self.texts, self.pictures = nn.Linear(text_width, _MATCH_WIDTH), nn.Linear(picture_width, _MATCH_WIDTH)

    def forward(self, texts: Tensor, pictures: Tensor) -> Tensor:
        """(steps, rows) cosines."""
        centred = pictures - pictures.mean(0)  # takes the kitchen out
        centred = centred / centred.square().mean().sqrt().clamp(min=1e-12)
        centred = centred * F.dropout(torch.ones_like(centred[0]), 0.3, self.training)  # the same columns in every row
        if self.training:
            centred = centred + _NOISE * torch.randn_like(centred)
        return F.normalize(self.texts(texts)) @ F.normalize(self.pictures(centred)).T


class _Layer(nn.Module):
    """Looks along the rows, then at the step before, the step after, and the strongest of all steps."""

    def __init__(self, width: int, dilation: int, dropout: float) -> None:
        super().__init__()
        self.along, self.across = nn.Linear(3 * width, width), nn.Linear(3 * width, width)
        self.dilation, self.dropout = dilation, dropout

    def forward(self, cells: Tensor) -> Tensor:
        """(steps, rows, width)"""
        reach, rows = self.dilation, cells.shape[1]
        padded = F.pad(F.relu(cells), (0, 0, reach, reach))
        along = _side_by_side(self.along, *(padded[:, at : at + rows] for at in (0, reach, 2 * reach)))
        along = F.relu(along) * F.dropout(torch.ones_like(along[:, :1]), self.dropout, self.training)
        padded = F.pad(along, (0, 0, 0, 0, 1, 1))
        return cells + _side_by_side(self.across, along, padded[:-2] - padded[2:], along.amax(0))


def _side_by_side(layer: nn.Linear, first: Tensor, *others: Tensor) -> Tensor:
    """`layer` of the parts joined along their channels. Joining them would take longer than the layer itself."""
    weights = layer.weight.chunk(1 + len(others), dim=1)
    total = F.linear(first, weights[0], layer.bias)
    for part, weight in zip(others, weights[1:], strict=True):
        total += F.linear(part, weight)
    return total


class AlignmentNetwork(nn.Module):
    """It reads how well a step fits, and hardly what the step says, so what it learns carries over to new dishes."""

    def __init__(
        self, text_width: int, picture_width: int, talk_width: int, width: int, layers: int, dropout: float
    ) -> None:
        super().__init__()
        self.match = _Match(text_width, picture_width) if picture_width else None
        self.from_fits = nn.Linear(3 * (MEASURES + 2) + 3, width)
        self.from_rows = nn.Linear(talk_width + 2, width)
        self.from_texts = nn.Sequential(nn.Linear(text_width, _TEXT_TRAITS), nn.Linear(_TEXT_TRAITS, width))
        self.layers = nn.Sequential(*(_Layer(width, 2**layer, dropout) for layer in range(layers)))
        self.to_rows, self.to_left_out = nn.Linear(width, 4), nn.Linear(width, 1)
        for last in (self.to_rows, self.to_left_out):  # so that training starts from the untrained aligner
            nn.init.zeros_(last.weight)
            nn.init.zeros_(last.bias)

    def learnt_fit(self, clues: Clues) -> Tensor:
        """(steps, rows), whatever the steps' order."""
        assert clues.texts is not None
        if self.match is None:
            return clues.texts.new_zeros(clues.steps, clues.rows)
        return self.match(clues.texts, clues.pictures).float()

    def forward(self, clues: Clues, untrained: Potentials) -> Potentials:
        fit = self.learnt_fit(clues)
        cells = self.from_fits(_fits(clues, fit)) + self.from_rows(self._rows(clues, fit))
        cells = F.relu(self.layers(cells + self.from_texts(clues.texts)[:, None]))
        inside, first, key, last = self.to_rows(cells).float().unbind(-1)
        left_out = self.to_left_out(cells.amax(1)).float()[:, 0]
        corrections = 5 * inside + 10 * fit, first, key + 3 * fit, last, left_out
        return Potentials(*map(torch.add, untrained, corrections))

    def _rows(self, clues: Clues, like: Tensor) -> Tensor:
        """(rows, columns) that are the same for all steps."""
        pace = torch.full_like(like[0], math.log(clues.seconds / clues.rows))
        changes = torch.zeros_like(pace) if clues.pictures is None else cuts(clues.pictures)[:-1] / 2
        talk = like.new_zeros(clues.rows, self.from_rows.in_features - 2) if clues.talk is None else 5 * clues.talk
        return torch.cat([talk, torch.stack([pace, changes], 1)], 1)


def _fits(clues: Clues, learnt: Tensor) -> Tensor:
    """(steps, rows, columns): each fit as it is, against the step's best and against the row's best; then place."""
    said = learnt.new_zeros(MEASURES, *learnt.shape) if clues.said is None else clues.said
    seen = torch.zeros_like(learnt) if clues.seen is None else clues.seen / 8
    fits = 3 * torch.stack([*said, seen, learnt], -1)
    row, step = (torch.linspace(0.5 / n, 1 - 0.5 / n, n, device=learnt.device) for n in (clues.rows, clues.steps))
    lateness = row - step[:, None]
    places = torch.stack([3 * lateness, 3 * lateness.abs(), (2 * step - 1)[:, None].expand_as(lateness)], -1)
    return torch.cat([fits, fits - fits.amax(1, keepdim=True), fits - fits.amax(0), places], -1)
