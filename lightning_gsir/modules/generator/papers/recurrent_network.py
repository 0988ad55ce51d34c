"""What MART and Transformer-XL share: a sequence for each step, and in each layer a memory of the steps before."""

from collections.abc import Callable
from functools import partial

import numpy as np
from torch import Tensor, nn

from lightning_gsir.modules.generator.embedding import Embedding, Head, Sizes
from lightning_gsir.modules.generator.transformer import Encoder
from lightning_gsir.nn.attention import Attention, Cache, Layout, Scope
from lightning_gsir.nn.decoding import search
from lightning_gsir.nn.layers import initialise_as_bert
from lightning_gsir.nn.packing import Packed, counting, on_device, take
from lightning_gsir.nn.procedures import Procedures
from lightning_gsir.text.tokenizers import PAD


class RecurrentLayer(nn.Module):
    """A layer in two halves. Only the memory, between them, has to be computed step after step."""

    absolute_positions = True

    def digest(self, h: Tensor, scope: Scope) -> tuple[Tensor, Tensor]:
        """Within the step: the residual stream, and the states from which queries, keys and the memory are made."""
        raise NotImplementedError

    def memories(self, states: Packed, batch: Procedures, first_word: int) -> Packed:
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


def handed_on(memory: Packed, batch: Procedures) -> Packed:
    """The memory as the following steps own it."""
    memory = memory.where(~np.isin(memory.owner + 1, batch.step_counts.cumsum()))
    return Packed(memory.values, memory.owner + 1, memory.position)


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

    def context(self, batch: Procedures) -> Packed:
        clips = self.embed.clips(batch)
        if self.ingredients is None:
            return clips
        steps, listed = batch.for_each_step(batch.ingredient_counts)
        vectors = take(self.ingredients(self.embed.ingredients(batch)).values, listed)
        return Packed.join([clips, Packed(vectors, steps, np.full_like(steps, self.embed.first_word - 1))])

    def forward(self, batch: Procedures) -> Tensor:
        """(tokens, vocabulary): after each of `batch.tokens`, the logits of the next. All steps go at once."""
        first_word = self.embed.first_word
        rows = Packed.join([self.context(batch), self.embed.text(batch.tokens, batch.text_lengths)])
        own = Layout(rows, rows, first_word)
        for layer in self._layers:
            residual, states = layer.digest(rows.values, own)
            source = Packed.join([layer.memories(rows.holding(states), batch, first_word), rows.holding(states)])
            if layer is self._layers[-1]:  # the head reads only the text, which comes last
                text = slice(-len(batch.tokens), None)
                rows, states = Packed(residual[text], rows.owner[text], rows.position[text]), states[text]
                residual = rows.values
            rows = rows.holding(layer.recall(residual, states, source.values, Layout(rows, source, first_word)))
        return self.head(rows.values)

    def generate(self, batch: Procedures, beams: int = 1) -> list[list[int]]:
        """Each step's tokens. All recipes' first steps are decoded together, then their second ones, and so on."""
        context, shared = self.context(batch), self.embed.shared()
        sentences: dict[int, list[int]] = {}
        memories: list[Packed] = []
        for rows in context.split(batch.step_numbers[context.owner]):
            steps = np.unique(rows.owner)
            cache = Cache(len(steps), self.sizes.text_positions, rows.values.device, self.embed.first_word)
            seen = self._open(rows, memories, cache)
            found = search(partial(self._advance, shared), cache, beams)
            sentences.update(zip(steps.tolist(), found, strict=True))
            for index, text in enumerate(self._reread(found, steps, shared, cache)):
                memory = self._layers[index].next_memory(memories[index], Packed.join([seen[index], text]))
                memories[index] = handed_on(memory, batch)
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

    def _advance(self, shared: Tensor, tokens: Tensor, cache: Cache) -> Tensor:
        return self.head(self._read(self.embed.words(tokens, np.array([cache.written]), shared), cache)[0])

    def _reread(self, sentences: list[list[int]], steps: np.ndarray, shared: Tensor, cache: Cache) -> list[Packed]:
        """Each layer's states of the chosen sentences, in one pass."""
        longest = max(map(len, sentences))
        tokens = np.array([sentence + [PAD] * (longest - len(sentence)) for sentence in sentences]).ravel()
        places = counting(np.full(len(steps), longest))
        cache.written = 0
        _, seen = self._read(self.embed.words(on_device(tokens, shared), places, shared), cache)
        owner, position = np.repeat(steps, longest), self.embed.first_word + places
        return [Packed(states, owner, position).where(tokens != PAD) for states in seen]
