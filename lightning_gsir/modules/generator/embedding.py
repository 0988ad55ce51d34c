"""The generators' one embedding stack, which is MART's, and the head that leads back to the vocabulary."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lightning_gsir.nn.arrangement import Arrangement
from lightning_gsir.nn.layers import layer_norm, sinusoids
from lightning_gsir.nn.packing import Packed, Places
from lightning_gsir.text.tokenizers import CLS, SEP, VID


@dataclass(frozen=True)
class Sizes:
    """What every network is built from. The defaults are MART's."""

    vocabulary: int
    features: int
    width: int = 768
    heads: int = 12
    layers: int = 2
    word_width: int = 300
    dropout: float = 0.1
    clip_positions: int = 100  # with CLS and SEP
    text_positions: int = 22  # with BOS and EOS


class Branch(nn.Module):
    """norm_out(relu(linear(norm_in(x))))"""

    def __init__(self, inputs: int, width: int, dropout: float) -> None:
        super().__init__()
        self.norm_in, self.linear, self.norm_out = layer_norm(inputs), nn.Linear(inputs, width), layer_norm(width)
        self.dropout = nn.Dropout(dropout)

    def forward(self, x: Tensor) -> Tensor:
        # With norm_in's gain and shift folded into the weights, no gradient has to be computed for the wide input.
        weight, gain, shift = self.linear.weight, self.norm_in.weight, self.norm_in.bias
        x = F.layer_norm(x, x.shape[-1:], eps=self.norm_in.eps)
        if torch.is_autocast_enabled(x.device.type):
            x = x.to(torch.get_autocast_dtype(x.device.type))
        bias = F.linear(shift, weight, self.linear.bias)
        return self.norm_out(F.linear(self.dropout(x), weight * gain, bias).relu())


class Embedding(nn.Module):
    """norm(word_branch(word[id]) + clip_branch(features) + type + position), with zero features off the clip's rows."""

    def __init__(self, sizes: Sizes, absolute_positions: bool = True) -> None:
        super().__init__()
        self.first_word = sizes.clip_positions
        self.word = nn.Embedding(sizes.vocabulary, sizes.word_width)
        self.word_branch = Branch(sizes.word_width, sizes.width, sizes.dropout)
        self.clip_branch = Branch(sizes.features, sizes.width, sizes.dropout)
        self.kind = nn.Embedding(2, sizes.width)
        self.norm, self.dropout = layer_norm(sizes.width), nn.Dropout(sizes.dropout)
        table = sinusoids(torch.arange(sizes.clip_positions + sizes.text_positions), sizes.width)
        self.positions: Tensor
        self.register_buffer("positions", table * absolute_positions, persistent=False)
        self.marks: Tensor
        self.register_buffer("marks", torch.tensor([CLS, VID, SEP]), persistent=False)

    def _no_clip(self) -> Tensor:
        branch = self.clip_branch  # of a row of zeros
        return branch.norm_out(branch.linear(branch.norm_in.bias).relu())

    def _placed(self, x: Tensor, positions: Tensor) -> Tensor:
        return self.dropout(self.norm(x + self.positions.to(x.dtype).index_select(0, positions)))

    def clips(self, batch: Arrangement) -> Packed:
        """For each step CLS, its clip's rows and SEP. All the CLS rows come first."""
        marks = self.word_branch(self.word(self.marks))
        marks = marks + self.kind.weight[0].to(marks.dtype)
        steps, ends = batch.clips.count, marks[::2] + self._no_clip()
        cls, sep = (Packed.of(end.expand(steps, -1), Places.even(steps, 1, end)) for end in ends.unbind())
        rows = Packed.join([cls, Packed.of(self.clip_branch(batch.pictures) + marks[1], batch.clips), sep])
        positions = rows.places.slot.clamp(max=self.first_word - 1)  # only filler can be past it
        return Packed(self._placed(rows.values, positions), rows.places, positions)

    def text(self, batch: Arrangement) -> Packed:
        """Whole sentences. Their positions count from `first_word`, whatever the clip's length."""
        return Packed(self.words(batch.tokens, batch.texts.slot), batch.texts, self.first_word + batch.texts.slot)

    def words(self, tokens: Tensor, places: Tensor, shared: Tensor | None = None) -> Tensor:
        """(tokens, width), at `places` in their sentences. A decoding loop passes `shared()` in, computed once."""
        x = self.word_branch(self.word(tokens))
        return self._placed(x + (self.shared() if shared is None else shared).to(x.dtype), self.first_word + places)

    def shared(self) -> Tensor:
        return self._no_clip() + self.kind.weight[1]

    def ingredients(self, batch: Arrangement) -> Packed:
        """For each recipe, the mean word vector of each name. None gets a position, so their order tells nothing."""
        return Packed.of(self.word_branch(batch.spellings.means(self.word(batch.names))), batch.ingredients)


class Head(nn.Module):
    """vocab(norm(gelu(linear(h))))"""

    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.linear, self.norm = nn.Linear(sizes.width, sizes.width), layer_norm(sizes.width)
        self.vocab = nn.Linear(sizes.width, sizes.vocabulary)

    def forward(self, h: Tensor) -> Tensor:
        return self.vocab(self.norm(F.gelu(self.linear(h))))
