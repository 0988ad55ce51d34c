"""The copy generator's second half: a GRU that writes words and points to whole ingredient names."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lightning_gsir.modules.generator.copying.planner import IMPOSSIBLE, Plan
from lightning_gsir.modules.generator.embedding import Sizes
from lightning_gsir.nn.attention import Cache
from lightning_gsir.nn.decoding import Advance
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
        logits = self._logits(given, take(torch.cat(states[1:]), np.argsort(order)), used, steps)
        return logits, take(used, lengths.cumsum() - 1)

    def start(self, given: Prepared, room: int) -> tuple[Advance, Cache]:
        """For `search` and `sample`: a sequence for each step."""

        def advance(tokens: Tensor, cache: Cache) -> Tensor:
            kept = cache.carried
            kept["used"] = torch.maximum(kept["used"], self.pointed(tokens, given.plan))
            kept["state"] = self.gru(self._inputs(given, tokens, kept["step"]), kept["state"])
            return self._logits(given, kept["state"], kept["used"], kept["step"])

        steps = np.arange(len(given.steps))
        state, used = (self.bias.new_zeros(len(steps), n) for n in (self.gru.hidden_size, given.plan.slots.shape[1]))
        carried = {"step": on_device(steps, state), "state": state, "used": used}
        return advance, Cache(len(steps), room, state.device, carried=carried)

    def _inputs(self, given: Prepared, tokens: Tensor, steps: Tensor) -> Tensor:
        place = tokens - len(self.bias)
        names = given.inputs.index_select(0, given.plan.slots[steps, place.clamp(min=0)]) * (place >= 0)[:, None]
        words = self.word(tokens.masked_fill(place >= 0, VID))  # VID is free to mean "a name"
        return self.dropout(words + names + given.steps.index_select(0, steps))

    def _logits(self, given: Prepared, states: Tensor, used: Tensor, steps: Tensor) -> Tensor:
        slots, selection = given.plan.slots[steps], given.plan.selection.index_select(0, steps)
        unwritten = _summary(given.plan.ingredients, slots, selection.sigmoid() * (1 - used))
        x = torch.cat([self.dropout(states), given.steps.index_select(0, steps), unwritten], 1)
        x = self.dropout(self.out(x).tanh())
        trust, repeat, copy = self.gates(x).split(1, 1)
        names = (x @ given.keys.T).gather(1, slots) * x.shape[1] ** -0.5
        names = names + F.logsigmoid(selection) * (1 + trust / 10) + used * (repeat - 3) + 3 * (1 + copy)
        return torch.cat(
            [F.linear(x, self.word.weight, self.bias), names.masked_fill(selection <= IMPOSSIBLE / 2, -torch.inf)], 1
        )


def _summary(ingredients: Tensor, slots: Tensor, weights: Tensor) -> Tensor:
    """(rows, width + 2): the weighted ingredients' vector, how many they are, and the largest weight."""
    total = weights.sum(1, keepdim=True)
    mixed = weights.new_zeros(len(weights), len(ingredients)).scatter_add(1, slots, weights) @ ingredients
    return torch.cat([mixed / (1 + total), total.log1p(), weights.amax(1, keepdim=True)], 1)
