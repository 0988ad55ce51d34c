"""The copy generator's second half: a GRU that writes words and points to whole ingredient names."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lightning_gsir.modules.generator.copying.planner import IMPOSSIBLE, Plan
from lightning_gsir.modules.generator.embedding import Sizes
from lightning_gsir.nn.attention import Cache
from lightning_gsir.nn.decoding import BLOCK, Advance
from lightning_gsir.nn.packing import counting, on_device, owners, take
from lightning_gsir.text.tokenizers import VID


@dataclass
class Prepared:
    """A plan, and what the decoder computes from it once."""

    plan: Plan
    steps: Tensor
    inputs: Tensor  # an ingredient as the GRU reads it, after pointing to it
    keys: Tensor


class CopyDecoder(nn.Module):
    """Its logits run over the vocabulary and then over the list. It knows which selected names it has yet to write."""

    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        width, hidden = sizes.width, sizes.width * 3 // 2
        self.word, self.bias = nn.Embedding(sizes.vocabulary, width), nn.Parameter(torch.zeros(sizes.vocabulary))
        nn.init.normal_(self.word.weight, std=0.3)
        self.step, self.input, self.key = (
            nn.Linear(2 * width + 2, width),
            nn.Linear(width, width),
            nn.Linear(width, width),
        )
        self.gru, self.out = nn.GRUCell(width, hidden), nn.Linear(hidden + 2 * width + 2, width)
        self.gates, self.dropout = nn.Linear(width, 3), nn.Dropout(sizes.dropout)

    def prepare(self, plan: Plan) -> Prepared:
        steps = self.step(torch.cat([plan.steps, _summary(plan.ingredients, plan.slots, plan.selection.sigmoid())], 1))
        return Prepared(plan, steps, self.input(plan.ingredients), self.key(plan.ingredients))

    def pointed(self, tokens: Tensor, plan: Plan) -> Tensor:
        """(tokens, longest list): one where a token points to that ingredient."""
        places = torch.arange(plan.slots.shape[1], device=tokens.device)
        return (tokens[:, None] - len(self.bias) == places).to(self.bias.dtype)

    def forward(self, given: Prepared, tokens: Tensor, lengths: np.ndarray) -> tuple[Tensor, Tensor]:
        """The logits after each token of whole sentences, and which ingredients each sentence names."""
        step, place = owners(lengths), counting(lengths)
        steps, running = on_device(step, tokens), self.pointed(tokens, given.plan).cumsum(0)
        used = (running - take(running, (lengths.cumsum() - lengths)[step])).clamp(max=1)
        order = np.lexsort((step, -lengths[step], place))  # by place, and the longest sentences first
        states = [self.bias.new_zeros(len(lengths), self.gru.hidden_size)]
        for inputs in take(self._inputs(given, tokens, steps), order).split(np.bincount(place).tolist()):
            states.append(self.gru(inputs, states[-1][: len(inputs)]))
        x, names = self._read(given, take(torch.cat(states[1:]), np.argsort(order)), used, steps, F.linear)
        return torch.cat([F.linear(x, self.word.weight, self.bias), names], 1), take(used, lengths.cumsum() - 1)

    def start(self, given: Prepared, room: int) -> tuple[Advance, Cache]:
        """For `search` and `sample`: a sequence for each step. Its logits end in impossible ones, to fill a block."""
        words, names = len(self.bias), given.plan.slots.shape[1]
        more = names + -(words + names) % BLOCK
        weight, bias = F.pad(self.word.weight, (0, 0, 0, more)), F.pad(self.bias, (0, more), value=-torch.inf)

        def advance(tokens: Tensor, cache: Cache) -> Tensor:
            count, kept = len(tokens), cache.carried
            kept["used"] = torch.maximum(kept["used"], self.pointed(tokens, given.plan))
            tokens, steps, used, state = map(_rounded, (tokens, kept["step"], kept["used"], kept["state"]))
            state = self._next_state(self._inputs(given, tokens.clamp(max=words + names - 1), steps), state)
            x, of_names = self._read(given, state, used, steps, _product)
            logits = _product(x, weight, bias)
            logits[:, words : words + names], kept["state"] = of_names, state[:count]
            return logits[:count]

        steps = np.arange(len(given.steps))
        state, used = (self.bias.new_zeros(len(steps), n) for n in (self.gru.hidden_size, given.plan.slots.shape[1]))
        carried = {"step": on_device(steps, state), "state": state, "used": used}
        return advance, Cache(len(steps), room, state.device, carried=carried)

    def _inputs(self, given: Prepared, tokens: Tensor, steps: Tensor) -> Tensor:
        place = tokens - len(self.bias)
        names = given.inputs.index_select(0, given.plan.slots[steps, place.clamp(min=0)]) * (place >= 0)[:, None]
        words = self.word(tokens.masked_fill(place >= 0, VID))  # VID is free to mean "a name"
        return self.dropout(words + names + given.steps.index_select(0, steps))

    def _next_state(self, inputs: Tensor, state: Tensor) -> Tensor:
        """`self.gru`, with the faster product and in place."""
        gru, gates = self.gru, 2 * self.gru.hidden_size
        new, old = _product(inputs, gru.weight_ih, gru.bias_ih), _product(state, gru.weight_hh, gru.bias_hh)
        reset, keep = (new[:, :gates] + old[:, :gates]).sigmoid_().chunk(2, 1)
        return torch.addcmul(new[:, gates:], reset, old[:, gates:]).tanh_().to(state).lerp_(state, keep.to(state))

    def _read(
        self, given: Prepared, states: Tensor, used: Tensor, steps: Tensor, product: Callable[..., Tensor]
    ) -> tuple[Tensor, Tensor]:
        """The vectors that score the words, and the names' logits."""
        slots, selection = given.plan.slots.index_select(0, steps), given.plan.selection.index_select(0, steps)
        unwritten = _summary(given.plan.ingredients, slots, selection.sigmoid() * (1 - used))
        x = torch.cat([self.dropout(states), given.steps.index_select(0, steps), unwritten], 1)
        x = self.dropout(product(x, self.out.weight, self.out.bias).tanh())
        trust, repeat, copy = self.gates(x).split(1, 1)
        names = (x @ given.keys.T).gather(1, slots) * x.shape[1] ** -0.5
        names = names + F.logsigmoid(selection) * (1 + trust / 10) + used * (repeat - 3) + 3 * (1 + copy)
        return x, names.masked_fill(selection <= IMPOSSIBLE / 2, -torch.inf)


def _product(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """For decoding. On rounded sizes oneDNN pays even for these small weights, which `nn/kernels.py` leaves to MKL."""
    plain = x.is_cpu and x.dtype == torch.float32 and not (torch.is_autocast_enabled("cpu") or torch.is_grad_enabled())
    if plain and torch.backends.mkldnn.is_available():
        return torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")
    return F.linear(x, weight, bias)


def _rounded(rows: Tensor) -> Tensor:
    """With zeros up to one of eight sizes in each doubling, since the faster product is built anew for each size."""
    unit = max(16, 1 << len(rows).bit_length() >> 4)
    return torch.cat([rows, rows.new_zeros(-len(rows) % unit, *rows.shape[1:])])


def _summary(ingredients: Tensor, slots: Tensor, weights: Tensor) -> Tensor:
    """(rows, width + 2): the weighted ingredients' vector, how many they are, and the largest weight."""
    total = weights.sum(1, keepdim=True)
    mixed = weights.new_zeros(len(weights), len(ingredients)).scatter_add(1, slots, weights) @ ingredients
    return torch.cat([mixed / (1 + total), total.log1p(), weights.amax(1, keepdim=True)], 1)
