"""The copy generator's first half: a vector for each step, and how likely it is to name each ingredient."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lightning_gsir.modules.generator.embedding import Sizes
from lightning_gsir.modules.generator.transformer import Encoder
from lightning_gsir.nn.layers import sinusoids
from lightning_gsir.nn.packing import Packed, on_device, take
from lightning_gsir.nn.procedures import Procedures
from lightning_gsir.text.tokenizers import UNK

IMPOSSIBLE = -1e4
_TIME_FEATURES = 24


@dataclass
class Plan:
    steps: Tensor  # (steps, width)
    pictures: Tensor  # (steps, features): the mean of the clip's standardised rows
    ingredients: Tensor  # (ingredients + 1, width), so that it is never empty
    slots: Tensor  # (steps, longest list): the rows of `ingredients` that a step can point to
    selection: Tensor  # (steps, longest list): the logit that the step names each; IMPOSSIBLE past the list's end

    def of_recipe(self, first: int, count: int) -> "Plan":
        """The plan of one recipe's steps, with only its own ingredients."""
        steps, slots = slice(first, first + count), self.slots[first]
        places = torch.arange(len(slots), device=slots.device).expand(count, -1)
        return Plan(self.steps[steps], self.pictures[steps], self.ingredients[slots], places, self.selection[steps])


def _means(rows: Tensor, lengths: np.ndarray, indexes: Tensor | None = None) -> Tensor:
    indexes = torch.arange(len(rows), device=rows.device) if indexes is None else indexes
    return F.embedding_bag(indexes, rows, on_device(lengths.cumsum() - lengths, rows), mode="mean")


class ClipEncoder(nn.Module):
    """Reads a clip's first, last and mean row, standardised by the mean and the overall variance seen in training."""

    mean: Tensor
    variance: Tensor
    updates: Tensor

    def __init__(self, sizes: Sizes, dropout: float) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(sizes.features))
        self.register_buffer("variance", torch.ones(()))
        self.register_buffer("updates", torch.zeros(()))
        self.row, self.clip = nn.Linear(sizes.features, 2 * sizes.width), nn.Linear(6 * sizes.width, sizes.width)
        self.row_dropout, self.dropout = nn.Dropout(dropout), nn.Dropout(sizes.dropout)

    def observe(self, rows: Tensor, mean_of: Callable[[Tensor], Tensor]) -> None:
        """Recent rows count most, since the pictures' encoder may be in training."""
        share = 1 / self.updates.add_(1).clamp(max=200)
        self.mean.lerp_(mean_of(rows), share)
        self.variance.lerp_(mean_of((rows - self.mean).square()).mean(), share)

    def forward(self, rows: Tensor, lengths: np.ndarray) -> tuple[Tensor, Tensor]:
        """(steps, width), and the mean standardised row. Both are zeros when blind."""
        if not len(rows):
            return rows.new_zeros(len(lengths), self.clip.out_features), rows.new_zeros(len(lengths), len(self.mean))
        rows = (rows - self.mean) / (self.variance + 1e-8).sqrt()
        hidden, ends = F.gelu(self.row(self.row_dropout(rows))), lengths.cumsum()
        summary = torch.cat([_means(hidden, lengths), take(hidden, ends - lengths), take(hidden, ends - 1)], 1)
        return self.clip(self.dropout(summary)), _means(rows, lengths)


class Planner(nn.Module):
    """Steps' times and ingredients' names attend to each other. Pictures join afterwards.

    So the selection sees a picture only through its match with each name: three weights, which a few hundred recipes
    cannot overfit.
    """

    def __init__(self, sizes: Sizes, picture_dropout: float, name_dropout: float, coverage: bool) -> None:
        super().__init__()
        width = sizes.width
        self.clips = ClipEncoder(sizes, picture_dropout)
        self.time = nn.Sequential(nn.Linear(_TIME_FEATURES, width), nn.LayerNorm(width), nn.Dropout(sizes.dropout))
        self.name = nn.Sequential(nn.Linear(2 * width, width), nn.LayerNorm(width), nn.Dropout(sizes.dropout))
        self.encoder = Encoder(sizes)
        self.query, self.prior = nn.Linear(width, width), nn.Linear(width, 1)
        self.match = nn.Parameter(torch.tensor([0.25, 0.5, 0.4]))
        self.competition = nn.Parameter(torch.tensor(0.5)) if coverage else None
        self.name_dropout = name_dropout

    def forward(self, batch: Procedures, words: Tensor, slots: np.ndarray) -> Plan:
        """`words` are the word vectors; `slots` (recipes, longest list) has the batch's ingredients, and then -1."""
        times = Packed.of(self.time(_time_features(batch)), batch.step_counts)
        encoded = self.encoder(Packed.join([times, Packed.of(self._names(batch, words), batch.ingredient_counts)]))
        steps, ingredients = encoded.values[: batch.steps], F.pad(encoded.values[batch.steps :], (0, 0, 0, 1))
        clips, pictures = self.clips(batch.pictures, batch.clip_lengths)

        queries, real = times.holding(self.query(steps)).padded()
        listed, is_listed = take(ingredients, slots), on_device(slots >= 0, steps)[:, None]
        logits = queries @ listed.mT * (0.2 / math.sqrt(steps.shape[1])) + self.prior(listed).mT
        if batch.name_vectors is not None and len(batch.name_vectors):
            cosines = times.holding(pictures).padded()[0] @ take(batch.name_vectors, slots).mT
            logits = logits + _contrasts(cosines, real[..., None], is_listed) @ self.match.to(cosines.dtype)
        if self.competition is not None:  # steps compete for an ingredient, so that each has one likely place
            logits = logits + self.competition * logits.masked_fill(~real[..., None], IMPOSSIBLE).log_softmax(1)
        places = batch.step_recipes * logits.shape[1] + batch.step_numbers
        selection = take(logits.masked_fill(~is_listed, IMPOSSIBLE).flatten(0, 1), places)
        return Plan(
            steps + clips, pictures, ingredients, on_device(slots[batch.step_recipes].clip(0), steps), selection
        )

    def _names(self, batch: Procedures, words: Tensor) -> Tensor:
        """From a name's mean word and its last, which in "sesame oil" says what kind of thing it is."""
        tokens = batch.names
        if self.training:  # new recipes have unknown names
            tokens = tokens.masked_fill(torch.rand(len(tokens), device=tokens.device) < self.name_dropout, UNK)
        last = take(F.pad(tokens, (1, 0), value=UNK), batch.name_lengths.cumsum() * (batch.name_lengths > 0))
        return self.name(torch.cat([_means(words, batch.name_lengths, tokens), F.embedding(last, words)], 1))


def _contrasts(cosines: Tensor, is_step: Tensor, is_listed: Tensor) -> Tensor:
    """(recipes, steps, names, 3): each cosine less its mean over the steps, over the names, and over both."""

    def centred(x: Tensor, real: Tensor, axis: int) -> Tensor:
        return x - (x * real).sum(axis, keepdim=True) / real.sum(axis, keepdim=True).clamp(min=1)

    by_name = centred(cosines, is_step, 1)
    return torch.stack([by_name, centred(cosines, is_listed, 2), centred(by_name, is_listed, 2)], -1)


def _time_features(batch: Procedures) -> Tensor:
    """Where a step lies in its recipe, by the clock and by count, how long it lasts, and how long the list is."""
    number, steps = batch.step_numbers, batch.step_counts[batch.step_recipes]
    listed = batch.ingredient_counts[batch.step_recipes]
    counted = [
        (number + 0.5) / steps,
        steps,
        number,
        number == 0,
        number == 1,
        number == steps - 1,
        number == steps - 2,
    ]
    counted += [np.log(steps) - 2, np.log1p(listed) - 2, np.log1p(listed / steps)]
    place, count, index, rest = (
        on_device(np.stack(counted, 1).astype(np.float32), batch.times).to(batch.times.dtype).split([1, 1, 1, 7], 1)
    )
    waves = torch.arange(1, 5, device=place.device) * math.pi
    length = (batch.times.diff() * count + 0.05).log()
    middle, early = batch.times.mean(1, keepdim=True), sinusoids(1.5 * index[:, 0], 24)[:, :6]
    return torch.cat([batch.times, length, (middle * waves).cos(), (place * waves).cos(), rest, early], 1)
