"""A network that says, for any span of a video, how well it would overlap a true step."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lightning_gsir.modules.segmenter.convolution import RowConvolution
from lightning_gsir.modules.segmenter.rows import centre

_WINDOWS = (1, 2, 4, 8, 16)  # rows on each side of a boundary that are compared
_SPAN_WIDTH = 32
_FEATURE_DROPOUT, _CUE_DROPOUT, _NOISE = 0.2, 0.15, 0.3


def _running_sums(rows: Tensor) -> Tensor:
    return F.pad(rows.float().cumsum(0), (0, 0, 1, 0))


def _between(sums: Tensor, starts: Tensor, ends: Tensor) -> Tensor:
    return sums.index_select(0, ends) - sums.index_select(0, starts)


def _contrasts(rows: Tensor) -> Tensor:
    """(T, windows): at the start of each row, the cosine between what comes before and what comes after."""
    sums, here = _running_sums(rows), torch.arange(len(rows), device=rows.device)
    cosines = []
    for window in _WINDOWS:
        before = _between(sums, (here - window).clamp(min=0), here)
        after = _between(sums, here, (here + window).clamp(max=len(rows)))
        cosines.append(F.cosine_similarity(before, after))
    return torch.stack(cosines, dim=1)


def drop_channels(rows: Tensor, share: float, training: bool) -> Tensor:
    """The same channels in every row: neighbouring rows are too alike for ordinary dropout to hide anything."""
    return rows * F.dropout(rows.new_ones(rows.shape[1]), share, training)


class DilatedConvolutions(nn.Module):
    def __init__(self, width: int, layers: int, dropout: float) -> None:
        super().__init__()
        self.layers = nn.ModuleList(RowConvolution(width, 2**i) for i in range(layers))
        self.dropout = dropout

    def forward(self, rows: Tensor) -> Tensor:
        for layer in self.layers:
            rows = rows + drop_channels(layer(F.gelu(rows)), self.dropout, self.training)
        return rows


@dataclass
class EncodedVideo:
    """What the network knows of each of `T` rows. Running sums give any span's mean in one subtraction."""

    marks: Tensor  # (T, 3) logits: a step starts here, ends here, is going on
    as_first: Tensor  # (T, span width)
    as_last: Tensor  # (T, span width)
    inner_sums: Tensor  # (T + 1, span width)
    mark_sums: Tensor  # (T + 1, 3)
    direction_sums: tuple[Tensor, Tensor]  # of the unit vectors of the features and of their embeddings


class SpanScorer(nn.Module):
    """Embeds the rows, marks boundaries from the contrast between neighbouring stretches, then scores spans.

    Contrasts and coherence do not depend on what a step shows, so they carry over to new kitchens and dishes.
    """

    def __init__(self, picture_width: int, width: int, layers: int, dropout: float, cue_width: int = 0) -> None:
        super().__init__()
        self.project = nn.Linear(picture_width - cue_width, width)
        self.from_cues = nn.Linear(cue_width, width) if cue_width else None
        self.embed = DilatedConvolutions(width, layers - 1, dropout)
        self.from_contrasts, self.from_content = nn.Linear(2 * len(_WINDOWS), width), nn.Linear(width, width)
        self.context = DilatedConvolutions(width, layers, dropout)
        self.mark, self.span_parts = nn.Linear(width, 3), nn.Linear(width, 3 * _SPAN_WIDTH)
        self.from_measures = nn.Linear(8, _SPAN_WIDTH)
        self.judge = nn.Sequential(nn.ReLU(), nn.Linear(_SPAN_WIDTH, _SPAN_WIDTH), nn.ReLU(), nn.Linear(_SPAN_WIDTH, 1))

    def forward(self, timeline: Tensor) -> EncodedVideo:
        """From one video's (T, picture_width)."""
        centred, cues = centre(timeline[:, : self.project.in_features]), timeline[:, self.project.in_features :]
        content = self.project(drop_channels(centred, _FEATURE_DROPOUT, self.training))
        if self.training:
            content = content + _NOISE * content.detach().std() * torch.randn_like(content)
        content = self.embed(content)
        embedded = F.normalize(content)
        contrasts = 2 * torch.cat([_contrasts(centred), _contrasts(embedded)], dim=1)
        rows = self.from_contrasts(contrasts) + self.from_content(drop_channels(content, 0.5, self.training))
        if self.from_cues:  # they mean the same in every video, so they are not centred
            rows = rows + self.from_cues(2 * drop_channels(cues, _CUE_DROPOUT, self.training))
        rows = self.context(rows)
        marks, (first, last, inner) = self.mark(rows), self.span_parts(rows).chunk(3, dim=1)
        directions = _running_sums(F.normalize(centred)), _running_sums(embedded)
        return EncodedVideo(marks, first, last, _running_sums(inner), _running_sums(marks.sigmoid()), directions)

    def score(self, video: EncodedVideo, starts: Tensor, ends: Tensor) -> Tensor:
        """A logit for each span of rows `starts` to `ends`, exclusive."""
        lengths, lasts = (ends - starts)[:, None].float(), ends - 1
        inner_end = lasts.maximum(starts + 1)
        starts_within = _between(video.mark_sums, (starts + 2).minimum(inner_end), inner_end)[:, :1]
        coherences = [
            (_between(sums, starts, ends) / lengths).square().sum(1, keepdim=True) for sums in video.direction_sums
        ]
        measures = [  # shifted to lie around zero
            lengths.log() - 2,
            (lengths / len(video.marks)).log() + 3,
            *(3 * coherence - 1.5 for coherence in coherences),
            video.marks[starts, :1],
            video.marks[lasts, 1:2],
            starts_within.log1p(),
            _between(video.mark_sums, starts, ends)[:, 2:] / lengths,
        ]
        hidden = video.as_first.index_select(0, starts) + video.as_last.index_select(0, lasts)
        hidden = hidden + _between(video.inner_sums, starts, ends) / lengths
        return self.judge(hidden + self.from_measures(torch.cat(measures, dim=1)))[:, 0]
