"""The layer of Transformer-XL (Dai et al. 2019), with a step as its segment."""

import torch
from torch import Tensor, nn

from lightning_gsir.modules.generator.embedding import Sizes
from lightning_gsir.modules.generator.papers.recurrent_network import RecurrentLayer
from lightning_gsir.modules.generator.transformer import Residual
from lightning_gsir.nn.attention import NEVER, Attention, Scope
from lightning_gsir.nn.layers import sinusoids
from lightning_gsir.nn.packing import Packed, Places


class RelativeAttention(Attention):
    """The score of query i and key j is q·k + (q + v)·W R(i - j). The query's own bias is the paper's u."""

    def __init__(self, sizes: Sizes) -> None:
        super().__init__(sizes.width, sizes.heads)
        self.span = sizes.clip_positions + sizes.text_positions
        self.distance = nn.Linear(sizes.width, sizes.width, bias=False)
        self.distance_bias = nn.Parameter(torch.zeros(sizes.heads, 1, sizes.width // sizes.heads))
        self.distances: Tensor
        self.register_buffer("distances", sinusoids(torch.arange(-self.span, 2 * self.span), sizes.width), False)

    def bias(self, queries: Tensor, at: Tensor, to: Tensor) -> Tensor:
        shifted = (queries + self.distance_bias.to(queries.dtype)) * queries.shape[-1] ** -0.5
        scores = torch.einsum("nhqd,hrd->nhqr", shifted, self.by_head(self.distance(self.distances)[None])[0])
        index = (at[:, None, :, None] - to[:, None, None, :] + self.span).clamp(0, 3 * self.span - 1)
        return scores.gather(-1, index.expand(-1, self.heads, -1, -1))


class TransformerXLLayer(RecurrentLayer):
    """Its memory is its own input at the previous step, through which no gradient flows."""

    absolute_positions = False

    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.attention, self.attended = RelativeAttention(sizes), Residual(sizes)
        self.inner, self.dropout, self.out = (
            nn.Linear(sizes.width, sizes.width),
            nn.Dropout(sizes.dropout),
            Residual(sizes),
        )

    def digest(self, h: Tensor, scope: Scope) -> tuple[Tensor, Tensor]:
        return h, h

    def memories(self, states: Packed, steps: Places, first_word: int) -> Packed:
        following = torch.arange(1, len(steps.slot) + 1, device=steps.slot.device)
        goes_on = steps.slot.roll(-1) > 0
        return self.next_memory(states, states).moved(torch.where(goes_on, following, NEVER), len(following))

    def first_memory(self, context: Packed) -> Packed:
        return Packed.of(context.values[:0], Places.even(context.places.count, 0, context.values))

    def next_memory(self, memory: Packed, states: Packed) -> Packed:
        return Packed(states.values.detach(), states.places, states.position - self.attention.span)

    def recall(self, residual: Tensor, states: Tensor, source: Tensor, scope: Scope) -> Tensor:
        h = self.attended(residual, self.attention(states, source, scope))
        return self.out(h, self.dropout(self.inner(h).relu()))
