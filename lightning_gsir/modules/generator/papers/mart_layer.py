"""The layer of MART, the memory-augmented recurrent transformer (Lei et al. 2020)."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lightning_gsir.modules.generator.embedding import Sizes
from lightning_gsir.modules.generator.papers.recurrent_network import RecurrentLayer
from lightning_gsir.modules.generator.transformer import Residual
from lightning_gsir.nn.attention import HIDDEN, NEVER, Attention, Scope
from lightning_gsir.nn.layers import layer_norm
from lightning_gsir.nn.packing import Packed, Places, gathered


class MartLayer(RecurrentLayer):
    """Carries a gated memory M of a few cells from step to step."""

    def __init__(self, sizes: Sizes, cells: int = 1) -> None:
        super().__init__()
        width = sizes.width
        self.attention, self.read, self.update = (Attention(width, sizes.heads, sizes.dropout) for _ in range(3))
        self.attended, self.out = Residual(sizes), Residual(sizes)
        self.inner, self.read_out = nn.Linear(width, width), nn.Linear(width, width)
        self.init_shift = nn.Parameter(torch.randn(1, cells, 1))
        self.init_linear, self.init_norm = nn.Linear(width, width), layer_norm(width)
        self.mz, self.mc = nn.Linear(width, width, bias=False), nn.Linear(width, width, bias=False)
        self.sz, self.sc = nn.Linear(width, width), nn.Linear(width, width)
        self.dropout = nn.Dropout(sizes.dropout)

    def digest(self, h: Tensor, scope: Scope) -> tuple[Tensor, Tensor]:
        """a = norm(h + linear(attention(h, h))) and u = gelu(inner(a))"""
        a = self.attended(h, self.attention(h, h, scope))
        return a, F.gelu(self.inner(a))

    def memories(self, states: Packed, steps: Places, first_word: int) -> Packed:
        """One update for all recipes' first steps, one for their second ones, and so on. The last round needs none."""
        shape = rounds, recipes = max(1, steps.longest - 1), steps.count
        in_rounds = torch.where(steps.owner < recipes, steps.slot * recipes + steps.owner, NEVER)
        places = states.places.moved(in_rounds, rounds * recipes)
        u = places.pad(states.values).unflatten(0, shape).unbind()
        position = places.pad(states.position, NEVER).unflatten(0, shape)
        update, hidden = _MemoryUpdate(self, u[0].dtype), _hiding(position < NEVER, u[0].dtype)
        memories = [self._first_cells(u[0], position[0] < first_word)]
        for number in range(steps.longest - 1):
            memories.append(update(memories[-1], u[number], hidden[number]))
        return _packed(gathered(torch.cat(memories), in_rounds))

    def first_memory(self, context: Packed) -> Packed:
        return _packed(self._first_cells(*context.padded()))

    def _first_cells(self, u: Tensor, real: Tensor) -> Tensor:
        """M = norm(linear(mean of u + shift))"""
        mean = real[:, None].to(u.dtype) @ u / real.sum(1).clamp(min=1)[:, None, None]
        return self.dropout(self.init_norm(self.init_linear(mean + self.init_shift))).to(u.dtype)

    def next_memory(self, memory: Packed, states: Packed) -> Packed:
        u, real = states.padded()
        m = memory.values.to(u.dtype).unflatten(0, (len(u), -1))
        return _packed(_MemoryUpdate(self, u.dtype)(m, u, _hiding(real, u.dtype)))

    def recall(self, residual: Tensor, states: Tensor, source: Tensor, scope: Scope) -> Tensor:
        """norm(a + linear(read_out(read(u, [M; u]))))"""
        return self.out(residual, self.read_out(self.read(states, source, scope)))


def _packed(cells: Tensor) -> Packed:
    places = Places.even(len(cells), cells.shape[1], cells)
    return Packed(cells.flatten(0, 1), places, torch.zeros_like(places.slot))


def _hiding(real: Tensor, dtype: torch.dtype) -> Tensor:
    """The term (..., 1, longest) that hides padding from a softmax."""
    return torch.where(real[..., None, :], 0.0, HIDDEN).to(dtype)


class _MemoryUpdate:
    """With s = update(M, u) and z = sigmoid(mz(M) + sz(s)), the next M is (1 - z) · tanh(mc(M) + sc(s)) + z · M.

    It runs step after step on a few rows, so its time goes by the number of operations. Hence the weights are joined
    and converted once, and the attention projects its few queries where it would project the many keys and values.
    """

    def __init__(self, layer: MartLayer, dtype: torch.dtype) -> None:
        self.attention = attention = layer.update
        self.key, self.value, self.value_bias = (
            weights.to(dtype).unflatten(0, (attention.heads, -1))
            for weights in (attention.key.weight, attention.value.weight, attention.value.bias)
        )
        gates = (layer.mz, layer.sz), (layer.mc, layer.sc)
        self.gates = torch.cat([torch.cat([of_m.weight, of_s.weight], 1).to(dtype) for of_m, of_s in gates])
        self.gate_bias = torch.cat([layer.sz.bias, layer.sc.bias]).to(dtype)

    def __call__(self, memory: Tensor, u: Tensor, hidden: Tensor) -> Tensor:
        """From the memory (n, cells, width), the padded states and `_hiding`'s term, to the next memory."""
        (heads, head_width, width), m = self.key.shape, memory.flatten(0, 1)
        queries = self.attention.query(m).view(-1, heads, head_width).transpose(0, 1)
        probes = queries.bmm(self.key).transpose(0, 1).reshape(len(u), -1, width)
        weights = hidden.baddbmm(probes, u.mT, alpha=head_width**-0.5).softmax(-1, u.dtype)
        pooled = self.attention.dropout(weights).bmm(u).view(-1, heads, width).transpose(0, 1)
        s = self.value_bias[:, None].baddbmm(pooled, self.value.mT).transpose(0, 1).flatten(1)
        z, candidate = F.linear(torch.cat([m, s], 1), self.gates, self.gate_bias).chunk(2, 1)
        return candidate.tanh().lerp(m, z.sigmoid()).view_as(memory)
