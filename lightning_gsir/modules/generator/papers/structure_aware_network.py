"""The structure-aware generator (Nishimura et al.). Equation numbers are the paper's."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from lightning_gsir.modules.generator.embedding import Embedding, Head, Sizes
from lightning_gsir.modules.generator.transformer import Decoder, Encoder
from lightning_gsir.nn.attention import Attention, Cache
from lightning_gsir.nn.decoding import search
from lightning_gsir.nn.layers import initialise_as_bert, sinusoids
from lightning_gsir.nn.packing import Packed, counting, on_device, take
from lightning_gsir.nn.procedures import Procedures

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

    def matrix(self, items: Packed, steps: Packed, recipes: int) -> Tensor:
        """Equations 1 and 2: (recipes, heads, items, steps). The softmax is over the steps."""
        queries = self.by_head(items.holding(self.query(items.values)).padded(recipes)[0])
        keys, real = steps.holding(self.key(steps.values)).padded(recipes)
        scores = (queries @ self.by_head(keys).mT).float() * queries.shape[-1] ** -0.5
        real = real[:, None, None, :]
        allowed = (real.expand_as(scores).triu(1) if self.forward_only else real).expand_as(scores)
        weights = scores.masked_fill(~allowed, torch.finfo(scores.dtype).min).softmax(-1)
        return weights.masked_fill(~allowed, EPSILON).masked_fill(~real, 0)

    def weighted(self, items: Packed, matrix: Tensor, batch: Procedures) -> Packed:
        """Equations 3 and 4: for each step j, every item's value vector times its entry in column j, head by head."""
        counts = np.bincount(items.owner, minlength=len(matrix))
        step, item = batch.for_each_step(counts)
        entry = (batch.step_recipes[step], counting(counts)[item], batch.step_numbers[step])
        weights = take(matrix.permute(0, 2, 3, 1).flatten(0, 2), np.ravel_multi_index(entry, matrix[:, 0].shape))
        values = take(self.value(items.values), item).unflatten(1, (self.heads, -1))
        return Packed((values * weights[..., None].to(values.dtype)).flatten(1), step, 0 * step)


class StructureAwareTransformer(nn.Module):
    def __init__(self, sizes: Sizes, ingredient_step: bool, step_step: bool) -> None:
        super().__init__()
        self.embed, self.head = Embedding(sizes), Head(sizes)
        self.clips, self.steps, self.decoder = Encoder(sizes), Encoder(sizes), Decoder(sizes)
        self.ingredients = Encoder(sizes) if ingredient_step else None
        self.ingredient_step = Adjacency(sizes, forward_only=False) if ingredient_step else None
        self.step_step = Adjacency(sizes, forward_only=True) if step_step else None
        initialise_as_bert(self, sizes.width)

    def structure(self, batch: Procedures) -> Structure:
        """Sections 3.1 and 3.2. CLS serves as the paper's [ENC]."""
        rows = self.embed.clips(batch)
        clips = self.clips(rows, wanted=rows.position == 0).values
        order = sinusoids(on_device(batch.step_numbers, clips), clips.shape[1]).to(clips.dtype)
        steps = self.steps(Packed.of(clips + order, batch.step_counts))
        context = [Packed.of(steps.values, np.ones(batch.steps, int))]
        ingredient_step = step_step = None
        if self.ingredients and self.ingredient_step:
            ingredients = self.ingredients(self.embed.ingredients(batch))
            ingredient_step = self.ingredient_step.matrix(ingredients, steps, len(batch.step_counts))
            context.append(self.ingredient_step.weighted(ingredients, ingredient_step, batch))
        if self.step_step:
            step_step = self.step_step.matrix(steps, steps, len(batch.step_counts))
            context.append(self.step_step.weighted(steps, step_step, batch))
        return Structure(Packed.join(context), ingredient_step, step_step)

    def forward(self, batch: Procedures) -> Tensor:
        """Equation 5's logits, (tokens, vocabulary)."""
        text = self.embed.text(batch.tokens, batch.text_lengths)
        return self.head(self.decoder(text, self.structure(batch).context))

    def generate(self, batch: Procedures, beams: int = 1, structure: Structure | None = None) -> list[list[int]]:
        """Steps are independent given their vectors, so all are decoded at once."""
        cache = self.decoder.start((structure or self.structure(batch)).context)
        return search(partial(self._advance, self.embed.shared()), cache, beams)

    def _advance(self, shared: Tensor, tokens: Tensor, cache: Cache) -> Tensor:
        return self.head(self.decoder.advance(self.embed.words(tokens, np.array([cache.written]), shared), cache))
