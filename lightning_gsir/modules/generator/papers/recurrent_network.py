"""What MART and Transformer-XL share: a sequence for each step, and in each layer a memory of the steps before."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from lightning_gsir.modules.generator.embedding import Embedding, Head, Sizes
from lightning_gsir.modules.generator.transformer import Encoder
from lightning_gsir.nn.arrangement import Arrangement
from lightning_gsir.nn.attention import NEVER, Attention, Cache, Layout, Scope
from lightning_gsir.nn.layers import initialise_as_bert
from lightning_gsir.nn.packing import Packed, Places, on_device
from lightning_gsir.nn.procedures import Procedures
from lightning_gsir.text.tokenizers import PAD

Search = Callable[[Cache], list[list[int]]]
"""Finds the sentences that follow a cache's contexts, by calling the network's `advance`."""


class RecurrentLayer(nn.Module):
    """A layer in two halves. Only the memory, between them, has to be computed step after step."""

    absolute_positions = True

    def digest(self, h: Tensor, scope: Scope) -> tuple[Tensor, Tensor]:
        """Within the step: the residual stream, and the states from which queries, keys and the memory are made."""
        raise NotImplementedError

    def memories(self, states: Packed, steps: Places, first_word: int) -> Packed:
        """Every step's memory, from the states of all steps with their text."""
        raise NotImplementedError

    def first_memory(self, context: Packed) -> Packed:
        """The memory of first steps, from their states before the first word."""
        raise NotImplementedError

    def next_memory(self, memory: Packed, states: Packed) -> Packed:
        """What steps hand on, from their memory and all their states."""
        raise NotImplementedError

    def recall(self, residual: Tensor, states: Tensor, source: Tensor, scope: Scope) -> Tensor:
        """The layer's output, as `states` read `source`: the memory and the states."""
        raise NotImplementedError


class _Storing:
    """The scope of a step's context while decoding: packed attention that leaves its keys and values in the cache."""

    def __init__(self, cache: Cache, queries: Packed, keys: Packed) -> None:
        self.cache, self.queries, self.keys = cache, queries, keys

    def attend(self, attention: Attention, queries: Tensor, source: Tensor | None) -> Tensor:
        assert source is not None
        keys, values = self.cache.store(attention, self.keys.holding(source))
        return Layout(self.queries, self.keys).mix(attention, queries, keys, values) if len(queries) else queries


class RecurrentTransformer(nn.Module):
    """A step's sequence is CLS, its clip, SEP, any ingredient vectors, and its text."""

    def __init__(self, sizes: Sizes, layer: Callable[[Sizes], RecurrentLayer], ingredients: bool) -> None:
        super().__init__()
        self.sizes = sizes
        self._layers = [layer(sizes) for _ in range(sizes.layers)]
        self.layers = nn.ModuleList(self._layers)
        self.embed = Embedding(sizes, self._layers[0].absolute_positions)
        self.ingredients = Encoder(sizes) if ingredients else None
        self.head = Head(sizes)
        initialise_as_bert(self, sizes.width)

    def context(self, batch: Arrangement) -> Packed:
        clips = self.embed.clips(batch)
        if self.ingredients is None:
            return clips
        lists, places = self.ingredients(self.embed.ingredients(batch)).padded()[0], batch.step_ingredients
        position = torch.full_like(places.slot, self.embed.first_word - 1)
        return Packed.join([clips, Packed(places.unpad(batch.steps.of_owners(lists)), places, position)])

    def forward(self, batch: Arrangement) -> Tensor:
        """(tokens, vocabulary): after each of `batch.tokens`, the logits of the next. All steps go at once."""
        first_word, text = self.embed.first_word, self.embed.text(batch)
        rows = Packed.join([self.context(batch), text])
        own = Layout(rows, rows, first_word)
        for number, layer in enumerate(self._layers, 1):
            residual, states = layer.digest(rows.values, own)
            source = Packed.join([layer.memories(rows.holding(states), batch.steps, first_word), rows.holding(states)])
            if number == len(self._layers):  # the head reads only the text, which comes last
                context = len(states) - len(batch.tokens)
                rows, residual, states = text, residual[context:], states[context:]
            rows = rows.holding(layer.recall(residual, states, source.values, Layout(rows, source, first_word)))
        return self.head(rows.values)

    def generate(self, batch: Procedures, search: Search) -> list[list[int]]:
        """Each step's tokens. All recipes' first steps are decoded together, then their second ones, and so on."""
        context, counts = self.context(Arrangement.of(batch)), batch.step_counts
        longest_first = np.argsort(-counts, kind="stable")  # so that the recipes that go on are always the first ones
        first_steps, ranks = (counts.cumsum() - counts)[longest_first], longest_first.argsort()[batch.step_recipes]
        sentences: dict[int, list[int]] = {}
        memories: list[Packed] = []
        for number in range(counts.max()):
            steps = first_steps[: (counts > number).sum()] + number
            to = on_device(np.where(batch.step_numbers == number, ranks, NEVER), context.values)
            cache = Cache(len(steps), self.sizes.text_positions, to.device, self.embed.first_word)
            cache.carried["shared"] = self.embed.shared().expand(len(steps), -1)
            seen = self._open(context.moved(to, len(steps)).without_filler(), memories, cache)
            found = search(cache)
            sentences.update(zip(steps.tolist(), found, strict=True))
            if going_on := int((counts > number + 1).sum()):
                same = torch.arange(len(steps), device=to.device)
                for index, text in enumerate(self._reread(found, cache)):
                    memory = self._layers[index].next_memory(memories[index], Packed.join([seen[index], text]))
                    memories[index] = memory.moved(same, going_on).without_filler()
        return [sentences[step] for step in range(batch.steps)]

    def _open(self, rows: Packed, memories: list[Packed], cache: Cache) -> list[Packed]:
        """Fill the cache with the steps' contexts, and `memories` if it is empty. Returns each layer's states."""
        seen, h = [], rows.values
        for index, layer in enumerate(self._layers):
            residual, states = layer.digest(h, _Storing(cache, rows, rows))
            seen.append(rows.holding(states))
            if len(memories) == index:
                memories.append(layer.first_memory(seen[-1]))
            source = Packed.join([memories[index], seen[-1]])
            wanted = 0 if layer is self._layers[-1] else None
            h = layer.recall(residual[:wanted], states[:wanted], source.values, _Storing(cache, rows, source))
        return seen

    def _read(self, h: Tensor, cache: Cache) -> tuple[Tensor, list[Tensor]]:
        seen = []
        for layer in self._layers:
            residual, states = layer.digest(h, cache)
            seen.append(states)
            h = layer.recall(residual, states, states, cache)
        return h, seen

    def advance(self, tokens: Tensor, cache: Cache) -> Tensor:
        return self.head(self._read(self.embed.words(tokens, cache.next_places(), cache.carried["shared"]), cache)[0])

    def _reread(self, sentences: list[list[int]], cache: Cache) -> list[Packed]:
        """Each layer's states of the chosen sentences, in one pass."""
        longest, shared = max(map(len, sentences)), cache.carried["shared"][0]
        tokens = on_device(np.array([own + [PAD] * (longest - len(own)) for own in sentences]), shared)
        grid, real = Places.even(len(sentences), longest, shared), tokens != PAD
        places = Places(real.sum(1), torch.where(real.flatten(), grid.owner, grid.count), grid.slot, longest)
        cache.written = 0
        _, seen = self._read(self.embed.words(tokens.flatten(), grid.slot, shared), cache)
        return [Packed(states, places, self.embed.first_word + grid.slot) for states in seen]
