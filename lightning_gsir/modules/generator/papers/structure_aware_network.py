"""The structure-aware generator (Nishimura et al.). Equation numbers are the paper's."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from lightning_gsir.modules.generator.embedding import Embedding, Head, Sizes
from lightning_gsir.modules.generator.transformer import Decoder, Encoder
from lightning_gsir.nn.arrangement import Arrangement
from lightning_gsir.nn.attention import Attention, Cache
from lightning_gsir.nn.layers import initialise_as_bert, sinusoids
from lightning_gsir.nn.packing import Packed, Places

EPSILON = 1e-5


@dataclass
class Structure:
    """The vectors that each step's decoder reads, and the matrices (recipes, heads, items, steps) that are in use."""

    context: Packed
    ingredient_step: Tensor | None
    step_step: Tensor | None


class Adjacency(Attention):
    """Which step j each item i leads to. With `forward_only`, the items are steps and lead only to later ones."""

    def __init__(self, sizes: Sizes, forward_only: bool) -> None:
        super().__init__(sizes.width, sizes.heads)
        self.forward_only = forward_only

    def matrix(self, items: Packed, steps: Packed) -> Tensor:
        """Equations 1 and 2: (recipes, heads, items, steps). The softmax is over the steps."""
        queries = self.by_head(items.holding(self.query(items.values)).padded()[0])
        keys, real = steps.holding(self.key(steps.values)).padded()
        scores = (queries @ self.by_head(keys).mT).float() * queries.shape[-1] ** -0.5
        real = real[:, None, None, :]
        allowed = (real.expand_as(scores).triu(1) if self.forward_only else real).expand_as(scores)
        weights = scores.masked_fill(~allowed, torch.finfo(scores.dtype).min).softmax(-1)
        return weights.masked_fill(~allowed, EPSILON).masked_fill(~real, 0)

    def weighted(self, items: Packed, matrix: Tensor, steps: Places, pairs: Places) -> Packed:
        """Equations 3 and 4: for each step j, every item's value vector times its entry in column j, head by head."""
        weights = pairs.unpad(steps.unpad(matrix.permute(0, 3, 2, 1)))
        values = pairs.unpad(steps.of_owners(items.places.pad(self.value(items.values)))).unflatten(1, (self.heads, -1))
        return Packed((values * weights[..., None].to(values.dtype)).flatten(1), pairs, torch.zeros_like(pairs.slot))


class StructureAwareTransformer(nn.Module):
    def __init__(self, sizes: Sizes, ingredient_step: bool, step_step: bool) -> None:
        super().__init__()
        self.embed, self.head = Embedding(sizes), Head(sizes)
        self.clips, self.steps, self.decoder = Encoder(sizes), Encoder(sizes), Decoder(sizes)
        self.ingredients = Encoder(sizes) if ingredient_step else None
        self.ingredient_step = Adjacency(sizes, forward_only=False) if ingredient_step else None
        self.step_step = Adjacency(sizes, forward_only=True) if step_step else None
        initialise_as_bert(self, sizes.width)

    def structure(self, batch: Arrangement) -> Structure:
        """Sections 3.1 and 3.2. CLS serves as the paper's [ENC]."""
        clips = self.clips(self.embed.clips(batch), only_first=True)
        order = sinusoids(batch.steps.slot, clips.values.shape[1]).to(clips.values.dtype)
        steps = self.steps(Packed.of(clips.values + order, batch.steps))
        parts, ingredient_step, step_step = [clips.holding(steps.values)], None, None
        if self.ingredients is not None and self.ingredient_step is not None:
            listed = self.ingredients(self.embed.ingredients(batch))
            ingredient_step = self.ingredient_step.matrix(listed, steps)
            parts.append(self.ingredient_step.weighted(listed, ingredient_step, batch.steps, batch.step_ingredients))
        if self.step_step is not None:
            step_step = self.step_step.matrix(steps, steps)
            parts.append(self.step_step.weighted(steps, step_step, batch.steps, batch.step_steps))
        return Structure(Packed.join(parts), ingredient_step, step_step)

    def forward(self, batch: Arrangement) -> Tensor:
        """Equation 5's logits, (tokens, vocabulary)."""
        return self.head(self.decoder(self.embed.text(batch), self.structure(batch).context))

    def start(self, structure: Structure) -> Cache:
        """Steps are independent given their vectors, so all are decoded at once."""
        cache = self.decoder.start(structure.context)
        cache.carried["shared"] = self.embed.shared().expand(cache.count, -1)
        return cache

    def advance(self, tokens: Tensor, cache: Cache) -> Tensor:
        words = self.embed.words(tokens, cache.next_places(), cache.carried["shared"])
        return self.head(self.decoder.advance(words, cache))
