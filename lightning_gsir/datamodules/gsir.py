"""Batches for goal state identification by retrieval: changes, with their pictures before and after."""

import hashlib
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from random import Random
from statistics import median
from typing import Any

import numpy as np
import torch
from torch import Tensor

from lightning_gsir.console import note
from lightning_gsir.datamodules.base import in_batches
from lightning_gsir.datamodules.batch import Batch
from lightning_gsir.datamodules.changes import pack_changes, sentence, triple
from lightning_gsir.datamodules.pictures import PictureData
from lightning_gsir.datamodules.spec import Spec, TextSpec
from lightning_gsir.datasets.open import DEMO
from lightning_gsir.errors import UserError
from lightning_gsir.features.names import canonical_name, reads_text
from lightning_gsir.features.sentences import MULTILINGUAL_MODEL
from lightning_gsir.features.text_vectors import TextVectors, load_text_encoder
from lightning_gsir.nn.changes import Changes
from lightning_gsir.schema import Change, Corpus, Picture, Recipe
from lightning_gsir.text.language import languages_of
from lightning_gsir.text.tokenizers import Tokenizer

AUTO = "auto"
_FEWEST_SENTENCES = 32
_LONG_RECIPE, _MOST_CHANGES = 250, 2_000  # a batch's changes are compared pair by pair


class GsirSpec(TextSpec):
    picture_width: int
    vocabulary: int  # the tokenizer's size
    text_encoder: str | None = None  # that made the text's vectors
    text_width: int = 0
    in_context: bool = False  # False in runs from before 0.5.0, whose `ChangeRetriever` keeps its simpler network

    @property
    def one_space(self) -> bool:
        """Whether the cosine of a text's vector and a picture's means something."""
        return self.text_encoder is not None and self.text_encoder == self.encoder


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
        shift: Augments the training data. In each epoch, all of a recipe's times move by one random offset, whose
            standard deviation is this share of the length of a usual change. It needs features that are stored by time.
        text_encoder: Gives the model pretrained vectors of the text: a picture encoder that reads text, or a sentence
            encoder from the Hugging Face Hub. `auto` takes the pictures' own encoder if it reads the corpus's
            language, and otherwise a multilingual sentence encoder; but none with `pixels`, or with fewer than 32
            different sentences.
        batch_queries: Where recipes are short, a batch takes more than `batch_size` of them, to hold about this many
            queries, which are each other's wrong answers. It does nothing if you pass `batch_size` yourself.
    """

    spec_type = GsirSpec
    training_options = ("shift", "batch_queries")

    def __init__(
        self,
        path: str | Path = DEMO,
        shift: float = 0.0,
        text_encoder: str | None = None,
        batch_queries: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(path, **kwargs)
        self.shift, self.text_encoder, self.batch_queries = shift, text_encoder, batch_queries
        self._texts: dict[str, TextVectors] = {}

    def lacks(self, recipe: Recipe, answers: bool) -> str | None:
        return None  # a recipe without changes adds no queries; `check` asks for some in each split

    def check(self, split: str, recipes: list[Recipe]) -> None:
        super().check(split, recipes)
        if recipes and not any(map(self.has_loss, recipes)):
            raise UserError(
                f"{self.corpus.path}: no {split} recipe has `changes` with an `after` picture, which a retriever needs."
            )

    def idle_options(self) -> dict[str, str]:
        timed = any(recipe.features and recipe.features.fps for recipe in self.corpus.recipes)
        return super().idle_options() | (
            {"shift": "it has no features stored by time"} if self.shift and not timed else {}
        )

    def config(self) -> dict[str, Any]:
        """With the batch sizes that are really used, which need no more raising."""
        config = super().config()
        real = {"batch_size": self.batch_size, "eval_batch_size": self.eval_batch_size, "batch_queries": 0}
        config["init_args"] |= {name: value for name, value in real.items() if name in config["init_args"]}
        return config

    @cached_property
    def corpus(self) -> Corpus:
        """Of very long recipes a batch takes fewer, and of short ones more, unless the user says how many."""
        corpus = super().corpus
        queries = [count for recipe in corpus.recipes if (count := len(query_indexes(recipe)))]
        if queries and "batch_size" not in self.given:
            self.batch_size = max(self.batch_size, self.batch_queries * len(queries) // sum(queries))
        if (longest := max(len(recipe.changes) for recipe in corpus.recipes)) > _LONG_RECIPE:
            for name in {"batch_size", "eval_batch_size"} - self.given:
                setattr(self, name, min(getattr(self, name), _MOST_CHANGES // longest))
        return corpus

    def has_loss(self, recipe: Recipe) -> bool:
        return bool(query_indexes(recipe))

    def make_spec(self) -> dict[str, Any]:
        languages = [recipe.language for recipe in self.splits["train"]]
        tokenizer = Tokenizer.train(self._training_text(), languages=languages)
        words = {"tokenizer": tokenizer.state(), "vocabulary": len(tokenizer)}
        return self.picture_spec() | words | self._text_spec() | {"in_context": True}

    def _text_spec(self) -> dict[str, Any]:
        name = (self.text_side or self._sentence_encoder()) if self.text_encoder == AUTO else self.text_encoder
        return {"text_encoder": self.texts(name).encoder, "text_width": self.texts(name).width} if name else {}

    def _sentence_encoder(self) -> str | None:
        """None where it is not worth a download: a few sentences cannot teach what its other vectors look like."""
        sentences = {sentence(recipe, change) for recipe in self.splits["train"] for change in recipe.changes}
        if self.store.encoder == "pixels" or len(sentences) < _FEWEST_SENTENCES:
            return None
        if self.store.encoder == "siglip":
            note("siglip reads only English, so a sentence encoder reads this text. siglip2 reads many languages.")
        return MULTILINGUAL_MODEL

    @property
    def text_side(self) -> str | None:
        """The pictures' encoder, if it also reads this corpus's text."""
        name, asked_for = self.store.encoder, self.encoder and canonical_name(self.encoder)
        if not name or (":" in name and name != asked_for) or not reads_text(name):
            return None  # one that only the data names is not fetched
        return name if load_text_encoder(name).reads(languages_of(self.corpus.recipes)) else None

    def texts(self, encoder: str) -> TextVectors:
        if encoder not in self._texts:
            self._texts[encoder] = TextVectors(encoder, Path(self.cache) if self.cache else None)
        return self._texts[encoder]

    def adopt(self, spec: Spec) -> None:
        named = "text_encoder" in self.given and self.text_encoder != AUTO
        if named and (self.text_encoder and canonical_name(self.text_encoder)) != (own := spec.get("text_encoder")):
            raise UserError(f"The model was trained with {own or 'no text encoder'}. Leave out data.text_encoder.")
        super().adopt(spec)

    def extend_spec(self, spec: GsirSpec) -> dict[str, Any]:
        tokenizer = spec.built_tokenizer.extended(self._training_text())
        return {"tokenizer": tokenizer.state(), "vocabulary": len(tokenizer)}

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
        if encoder := self.spec.text_encoder:
            texts = (text for r in recipes for c in r.changes for text in (sentence(r, c), *triple(c)) if text)
            self.texts(encoder).prepare(texts, self.device)

    def shifted(self, recipe: Recipe, random: Random) -> Recipe:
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

    def changes_of(self, recipes: list[Recipe]) -> tuple[Changes, dict[tuple[int, int], int]]:
        """As `pack_changes`, with the text's pretrained vectors."""
        changes, row_of = pack_changes(recipes, self.spec.built_tokenizer.encode)
        if encoder := self.spec.text_encoder:
            changes.phrase_vectors = torch.from_numpy(self.texts(encoder).rows(changes.phrases))
            changes.sentence_vectors = torch.from_numpy(self.texts(encoder).rows(changes.sentences))
        return changes, row_of

    def collate(self, recipes: list[Recipe], training: bool) -> GsirBatch:
        if self.augmenting:
            recipes = [self.shifted(recipe, self.random(recipe)) for recipe in recipes]
        changes, row_of = self.changes_of(recipes)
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
            torch.cat(pictures) if taken else torch.empty(0, self.spec.picture_width),
            before=torch.from_numpy(before),
            queries=torch.tensor(queries, dtype=torch.long),
            after=torch.tensor(after, dtype=torch.long),
            identity=torch.tensor(identity, dtype=torch.long),
            queries_per_recipe=tuple(len(query_indexes(recipe)) for recipe in recipes),
        )

    def evaluation_batches(self, recipes: list[Recipe]) -> list[list[int]]:
        """Recipes without queries ride along in the first batch, so that none is empty."""
        with_queries = [position for position, recipe in enumerate(recipes) if self.has_loss(recipe)]
        batches = in_batches(with_queries, self.eval_batch_size)
        if without := sorted(set(range(len(recipes))) - set(with_queries)):
            batches[:1] = [sum(batches[:1], without)]
        return batches


def _number(key: Hashable) -> int:
    return int.from_bytes(hashlib.blake2b(repr(key).encode(), digest_size=7).digest())
