"""The layer of MART, the memory-augmented recurrent transformer (Lei et al. 2020)."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lightning_gsir.nn.attention import Attention, Scope
from lightning_gsir.nn.basics import Dropout, Linear, layer_norm
from lightning_gsir.nn.generation.embedding import Sizes
from lightning_gsir.nn.generation.recurrent import RecurrentLayer
from lightning_gsir.nn.generation.transformer import Residual
from lightning_gsir.nn.packing import Packed


class MartLayer(RecurrentLayer):
    """Carries a gated memory M of a few cells from step to step."""

    def __init__(self, sizes: Sizes, cells: int = 1) -> None:
        super().__init__()
        width = sizes.width
        self.attention, self.read, self.update = (Attention(width, sizes.heads, sizes.dropout) for _ in range(3))
        self.attended, self.out = Residual(sizes), Residual(sizes)
        self.inner, self.read_out = Linear(width, width), Linear(width, width)
        self.init_shift = nn.Parameter(torch.randn(1, cells, 1))
        self.init_linear, self.init_norm = Linear(width, width), layer_norm(width)
        self.mz, self.mc = Linear(width, width, bias=False), Linear(width, width, bias=False)
        self.sz, self.sc = Linear(width, width), Linear(width, width)
        self.dropout = Dropout(sizes.dropout)

    def digest(self, h: Tensor, scope: Scope) -> tuple[Tensor, Tensor]:
        """a = norm(h + linear(attention(h, h))) and u = gelu(inner(a))"""
        a = self.attended(h, self.attention(h, h, scope))
        return a, F.gelu(self.inner(a))

    def first_memory(self, context: Packed) -> Packed:
        """M = norm(linear(mean of u + shift))"""
        u, real = context.padded()
        mean = (u * real[..., None]).sum(1, keepdim=True) / real.sum(1)[:, None, None]
        cells = self.dropout(self.init_norm(self.init_linear(mean + self.init_shift)))
        owner = np.repeat(np.unique(context.owner), cells.shape[1])
        return Packed(cells.flatten(0, 1), owner, 0 * owner)

    def next_memory(self, memory: Packed, states: Packed) -> Packed:
        """With s = update(M, u) and z = sigmoid(mz(M) + sz(s)), it is (1 - z) · tanh(mc(M) + sc(s)) + z · M."""
        m = memory.values
        s = self.update.pool(m.unflatten(0, (-1, self.init_shift.shape[1])), *states.padded()).flatten(0, 1)
        z = torch.sigmoid(self.mz(m) + self.sz(s))
        return memory.holding((1 - z) * torch.tanh(self.mc(m) + self.sc(s)) + z * m)

    def recall(self, residual: Tensor, states: Tensor, source: Tensor, scope: Scope) -> Tensor:
        """norm(a + linear(read_out(read(u, [M; u]))))"""
        return self.out(residual, self.read_out(self.read(states, source, scope)))
