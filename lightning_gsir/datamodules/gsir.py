"""Batches for goal state identification by retrieval: changes, with their pictures before and after."""

import hashlib
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from random import Random
from statistics import median
from typing import Any

import numpy as np
import torch
from torch import Tensor

from lightning_gsir.datamodules.base import Spec, in_batches
from lightning_gsir.datamodules.batch import Batch
from lightning_gsir.datamodules.changes import pack_changes, triple
from lightning_gsir.datamodules.pictures import PictureData
from lightning_gsir.errors import UserError
from lightning_gsir.nn.changes import Changes
from lightning_gsir.schema import Change, Picture, Recipe
from lightning_gsir.text.tokenizers import Tokenizer

_SHIFTED_COPIES = 8
_ENOUGH_PAIRS = 20_000  # for a covariance, at ten times the width of the widest encoders


@dataclass
class GsirBatch(Batch):
    """`C` changes, of which `Q` are queries: those that have an after picture."""

    changes: Changes
    pictures: Tensor  # (P, width), each picture once
    before: Tensor  # (C,) rows of `pictures`, or -1
    queries: Tensor  # (Q,) rows of `changes`, recipe by recipe
    after: Tensor  # (Q,) rows of `pictures`
    identity: Tensor  # (Q,) equal for equal after pictures, also in other processes
    queries_per_recipe: tuple[int, ...]


def query_indexes(recipe: Recipe) -> list[int]:
    return [index for index, change in enumerate(recipe.changes) if change.after is not None]


class GsirData(PictureData[GsirBatch]):
    """Changes with their before and after pictures.

    Args:
        shift: In each epoch, move all of a training recipe's times by one random offset, whose deviation is this share
            of the length of its usual change. Only features that are stored by time have the frames for it.
    """

    def __init__(self, shift: float = 0.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.shift = shift

    def lacks(self, recipe: Recipe, answers: bool) -> str | None:
        return None  # a recipe without changes adds no queries; `check` asks for some in each split

    def check(self, *splits: str) -> None:
        super().check(*splits)
        for split in splits if self.trainer or self.needs_answers else ():
            if self.splits[split] and not any(map(self.loss_terms, self.splits[split])):
                raise UserError(
                    f"{self.corpus.path}: no {split} recipe has `changes` with an `after` picture, "
                    "which a retriever needs."
                )

    def loss_terms(self, recipe: Recipe) -> int:
        return len(query_indexes(recipe))

    def make_spec(self) -> Spec:
        languages = [recipe.language for recipe in self.splits["train"]]
        tokenizer = Tokenizer.train(self._training_text(), languages=languages)
        return self.picture_spec() | {"tokenizer": tokenizer.state(), "vocabulary": len(tokenizer)}

    def extend_spec(self, spec: Spec) -> Spec:
        tokenizer = Tokenizer(**spec["tokenizer"]).extended(self._training_text())
        return spec | {"tokenizer": tokenizer.state(), "vocabulary": len(tokenizer)}

    def _training_text(self) -> list[str]:
        changes = (change for recipe in self.splits["train"] for change in recipe.changes)
        return sorted({phrase for change in changes for phrase in triple(change) if phrase})

    def prepare(self, recipes: list[Recipe]) -> None:
        self.extract(
            (recipe, picture)
            for recipe in recipes
            for change in recipe.changes
            for picture in (change.before, change.after)
            if picture is not None
        )

    def training_pairs(self) -> Iterator[tuple[Tensor, Tensor]]:
        """For statistics: training recipes' features before and after their queries, with zeros for no picture."""
        random, zeros = Random(0), np.zeros(self.store.width, np.float32)
        recipes, count = list(filter(self.loss_terms, self.splits["train"])), _SHIFTED_COPIES if self.shift else 1
        pairs = sum(map(self.loss_terms, recipes))
        count = min(count, max(1, _ENOUGH_PAIRS // pairs))
        for recipe in recipes[:: max(1, pairs // _ENOUGH_PAIRS)]:
            copies = [self._shifted(recipe, random) for _ in range(count)]
            pictures = [(c.before, c.after) for copy in copies for c in copy.changes if c.after is not None]
            rows = np.array(
                [[zeros if p is None else self.store.picture(recipe, p) for p in pair] for pair in pictures]
            )
            yield torch.from_numpy(rows[:, 0]), torch.from_numpy(rows[:, 1])

    def _shifted(self, recipe: Recipe, random: Random) -> Recipe:
        """One offset for all keeps what is true of the test data: a change starts where the last one ended."""
        spans = [
            (c.before, c.after) for c in recipe.changes if isinstance(c.before, float) and isinstance(c.after, float)
        ]
        if not (self.shift and spans and recipe.features and recipe.features.fps):
            return recipe
        offset = random.gauss(0, self.shift * median(abs(end - start) for start, end in spans))
        last = max(map(max, spans))

        def moved(change: Change) -> Change:
            times = {name: time for name in ("before", "after") if isinstance(time := getattr(change, name), float)}
            return change.model_copy(update={n: min(max(t + offset, 0.0), max(t, last)) for n, t in times.items()})

        return recipe.model_copy(update={"changes": [moved(change) for change in recipe.changes]})

    def collate(self, recipes: list[Recipe], training: bool) -> GsirBatch:
        if training:
            recipes = [self._shifted(recipe, self.random(recipe)) for recipe in recipes]
        changes, row_of = pack_changes(recipes, self._encode)
        before = np.full(len(row_of), -1)
        queries, after, identity, pictures = [], [], [], []
        taken = 0
        for position, recipe in enumerate(recipes):
            distinct: dict[Picture, int] = {}
            for index, change in enumerate(recipe.changes):
                if change.before is not None:
                    before[row_of[position, index]] = taken + distinct.setdefault(change.before, len(distinct))
                if change.after is not None:
                    queries.append(row_of[position, index])
                    after.append(taken + distinct.setdefault(change.after, len(distinct)))
                    identity.append(_number(self.store.picture_key(recipe, change.after)) if training else 0)
            pictures.append(self.picture_rows(recipe, list(distinct)))
            taken += len(distinct)
        return GsirBatch(
            changes,
            torch.cat(pictures) if taken else torch.empty(0, self.spec["picture_width"]),
            before=torch.from_numpy(before),
            queries=torch.tensor(queries, dtype=torch.long),
            after=torch.tensor(after, dtype=torch.long),
            identity=torch.tensor(identity, dtype=torch.long),
            queries_per_recipe=tuple(map(self.loss_terms, recipes)),
        )

    @cached_property
    def _encode(self) -> Callable[[str], list[int]]:
        return cache(Tokenizer(**self.spec["tokenizer"]).encode)

    def evaluation_batches(self, recipes: list[Recipe]) -> list[list[int]]:
        """Recipes without queries ride along in the first batch, so that none is empty."""
        with_queries = [position for position, recipe in enumerate(recipes) if self.loss_terms(recipe)]
        batches = in_batches(with_queries, self.eval_batch_size)
        if without := sorted(set(range(len(recipes))) - set(with_queries)):
            batches[:1] = [sum(batches[:1], without)]
        return batches


def _number(key: Hashable) -> int:
    return int.from_bytes(hashlib.blake2b(repr(key).encode(), digest_size=7).digest())
