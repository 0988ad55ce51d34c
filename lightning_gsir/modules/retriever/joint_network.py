"""The joint embedding of changes and pictures (Shirai et al., section 3.2)."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pack_padded_sequence

from lightning_gsir.nn.changes import Changes, rows_or_zeros


class GatedEmbedding(nn.Module):
    """Eqs. 2 and 3 for pictures, 6 and 7 for changes: `(n, width)` to unit vectors `(n, joint_width)`."""

    def __init__(self, width: int, joint_width: int) -> None:
        super().__init__()
        self.project = nn.Linear(width, joint_width)
        self.gate = nn.Linear(joint_width, joint_width)

    def forward(self, vectors: Tensor) -> Tensor:
        projected = self.project(vectors)
        return F.normalize(projected * self.gate(projected).sigmoid())


class JointEmbedding(nn.Module):
    """The widths are the paper's `d_i`, `d_v`, `d_t` and `d_e`. An input that is switched off is zeros.

    With `pretrained_width`, a linear map of each phrase's pretrained vector takes the place of the BiLSTM.
    """

    def __init__(
        self,
        vocabulary: int,
        picture_width: int,
        word_width: int = 496,
        text_width: int = 512,
        joint_width: int = 128,
        triple: bool = True,
        before: bool = True,
        flow: bool = False,
        pretrained_width: int = 0,
    ) -> None:
        super().__init__()
        self.uses_triple, self.uses_before, self.uses_flow = triple, before, flow
        self.after = nn.Sequential(
            nn.Linear(picture_width, picture_width), nn.ReLU(), nn.Linear(picture_width, picture_width)
        )
        self.picture_embedding = GatedEmbedding(picture_width, joint_width)
        self.pretrained = nn.Linear(pretrained_width, text_width) if pretrained_width else None
        if not pretrained_width:
            self.words = nn.Embedding(vocabulary, word_width)
            self.lstm = nn.LSTM(word_width, text_width // 2, batch_first=True, bidirectional=True)
        self.before = nn.Linear(picture_width, text_width)
        self.state_hidden = nn.Linear(4 * text_width, 4 * text_width)
        self.state_out = nn.Linear(4 * text_width, text_width)
        self.change_embedding = GatedEmbedding(text_width, joint_width)
        self.level_layer: Callable[..., Callable[[Tensor], Tensor]] | None = None  # may wrap the flow's layers

    def embed_pictures(self, pictures: Tensor) -> Tensor:
        """Eqs. 1 to 3: `(n, picture_width)` to `(n, joint_width)`."""
        return self.picture_embedding(self.after(pictures))

    def embed_changes(self, changes: Changes, before: Tensor) -> Tensor:
        """Eqs. 4 to 7: with the before pictures `(C, picture_width)`, to `(C, joint_width)`."""
        triples = self.encode_triples(changes)
        before = self.before(before if self.uses_before else torch.zeros_like(before))
        if self.uses_flow and len(changes.levels) > 1:
            return self.change_embedding(self._states_along_flow(changes, triples, before))
        inputs = torch.cat([triples.flatten(1), before], 1)
        return self.change_embedding(self.state_out(self.state_hidden(inputs).relu()))

    def encode_triples(self, changes: Changes) -> Tensor:
        """`h_a`, `h_o` and `h_d`, `(C, 3, text_width)`: the BiLSTM's two final states on each phrase alone."""
        if not self.uses_triple:
            return self.before.bias.new_zeros(len(changes.triples), 3, self.before.out_features)
        if self.pretrained is not None:
            vectors = changes.phrase_vectors * self.pretrained.in_features**0.5  # from length 1 to a variance of 1
            return rows_or_zeros(self.pretrained(vectors), changes.triples)
        lengths = torch.tensor(changes.lengths)
        _, (final, _) = self.lstm(pack_padded_sequence(self.words(changes.words), lengths, True, enforce_sorted=False))
        return rows_or_zeros(final.transpose(0, 1).flatten(1), changes.triples)

    def _states_along_flow(self, changes: Changes, triples: Tensor, before: Tensor) -> Tensor:
        """Eq. 5, where an earlier change's state takes the place of `h_o` or `h_d`. One product a depth."""
        hidden, out = (
            self.level_layer(layer, changes.levels, before.dtype) if self.level_layer else layer
            for layer in (self.state_hidden, self.state_out)
        )
        states = before[:0]
        levels = (rows.split(changes.levels) for rows in (triples, before, changes.sources))
        for triple, picture, sources in zip(*levels, strict=True):
            operands = torch.where(sources[..., None] < 0, triple[:, 1:], rows_or_zeros(states, sources))
            inputs = torch.cat([triple[:, 0], operands.flatten(1), picture], 1)
            states = torch.cat([states, out(hidden(inputs).relu())])
        return states


def sample_negatives(same: Tensor, generator: torch.Generator) -> Tensor:
    """For each pair, another pair for each side `(2, n)`, never one with the `same` picture `(n, n)`; else -1."""
    noise = torch.rand(2, *same.shape, generator=generator).to(same.device, non_blocking=same.is_cuda)
    drawn, negatives = noise.masked_fill(same, -1).max(2)
    return negatives.masked_fill(drawn < 0, -1)


def triplet_loss(changes: Tensor, pictures: Tensor, negatives: Tensor, margin: float) -> Tensor:
    """Eqs. 8 and 9, for `n` pairs `(n, joint_width)`. `negatives` holds `j` and `k` for each `i`."""
    positive = (changes - pictures).norm(dim=1)
    negative = torch.stack([changes - pictures[negatives[0]], changes[negatives[1]] - pictures]).norm(dim=2)
    return ((positive - negative + margin).relu() * (negatives >= 0)).sum()
