"""Scores a retriever: R@k and MedR in the whole split's gallery and within each recipe, beside untrained controls."""

from collections.abc import Hashable
from dataclasses import dataclass
from itertools import islice
from statistics import fmean
from typing import NamedTuple, cast

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from lightning_gsir.callbacks.scorer import Evaluation, Scorer
from lightning_gsir.datamodules.changes import sentence
from lightning_gsir.datamodules.gsir import GsirData, query_indexes
from lightning_gsir.errors import UserError
from lightning_gsir.metrics.retrieval import RecallAndMedianRank, Similarity, chance, dot, rank
from lightning_gsir.runs.scores import Scores
from lightning_gsir.schema import Picture, Recipe

_BEFORE_WEIGHT = 0.1  # in `zero_shot`, of the cosine to the before picture beside the cosine to the sentence
_SAME_PICTURE = 1 - 1e-4  # a cosine


class QueryVectors(NamedTuple):
    """What a retriever makes of one recipe's queries, and of their after pictures."""

    changes: Tensor
    pictures: Tensor


@dataclass
class Ranking:
    """One recipe's queries, ranked in the gallery of the whole split."""

    id: str
    changes: list[int]  # the index of each query among the recipe's changes
    ranks: list[int]  # of its true picture, from 1
    top: list[list[tuple[str, Picture]]]  # its best pictures, each with its recipe's id


class Gallery:
    """The distinct after pictures of some recipes."""

    def __init__(self, recipes: list[Recipe], data: GsirData) -> None:
        self.queries = [(recipe, recipe.changes[index]) for recipe in recipes for index in query_indexes(recipe)]
        first_query: dict[Hashable, int] = {}
        firsts = [
            first_query.setdefault(data.store.picture_key(recipe, cast(Picture, change.after)), query)
            for query, (recipe, change) in enumerate(self.queries)
        ]
        # For each picture, the first query that it answers; and for each query, its picture.
        self.sources, self.answers = torch.tensor(firsts).unique(return_inverse=True)
        self._queries_per_recipe = [len(query_indexes(recipe)) for recipe in recipes]

    def by_recipe(self, rows: Tensor) -> list[Tensor]:
        """A row for each query, cut into the recipes that have any."""
        return [own for own in rows.split(self._queries_per_recipe) if len(own)]

    def ranks_within_recipes(self, changes: Tensor, pictures: Tensor, similarity: Similarity) -> Tensor:
        """Each query's rank among the after pictures of its own recipe. Both tensors have a row for each query."""
        ranks = []
        for own_changes, answers in zip(self.by_recipe(changes), self.by_recipe(self.answers), strict=True):
            own, places = answers.unique(return_inverse=True)
            ranks.append(rank(own_changes, pictures[self.sources[own]], places.to(changes.device), similarity, 1)[0])
        return torch.cat(ranks).cpu()


class RetrievalScorer(Scorer):
    @torch.no_grad()
    def combine(self, outputs: list[QueryVectors], gold: list[Recipe], data: GsirData) -> list[Ranking]:
        gallery, device = Gallery(gold, data), self.module.device
        changes, pictures = self._vectors(outputs)
        ranks, top = self.module.rank(changes, pictures[gallery.sources], gallery.answers.to(device))
        names = [(recipe.id, cast(Picture, change.after)) for recipe, change in gallery.queries]
        rest, tops = iter(ranks.tolist()), ([names[q] for q in best] for best in gallery.sources[top.cpu()].tolist())
        return [
            Ranking(recipe.id, own, list(islice(rest, len(own))), list(islice(tops, len(own))))
            for recipe, own in zip(gold, map(query_indexes, gold), strict=True)
        ]

    @torch.no_grad()
    def score(self, evaluation: Evaluation, quick: bool) -> Scores:
        rankings, data = evaluation.predictions, evaluation.data
        scores = Scores(_recalls(torch.tensor([own for ranking in rankings for own in ranking.ranks])))
        if quick:
            return scores
        gallery, vectors = Gallery(evaluation.gold, data), self._vectors(evaluation.outputs)
        scores.values |= _within(_recalls(gallery.ranks_within_recipes(*vectors, self.module.similarity)))
        scores.values["gallery"] = len(gallery.sources)
        scores.by_recipe = {own.id: (100 * own.ranks.count(1), len(own.ranks)) for own in rankings}
        scores.controls["random"] = _by_chance(gallery)
        if data.needs_answers or not data.finetune:
            scores.add(_untrained(gallery, data))
        return scores

    def _vectors(self, outputs: list[QueryVectors]) -> tuple[Tensor, Tensor]:
        changes, pictures = (torch.cat(vectors).to(self.module.device) for vectors in zip(*outputs, strict=True))
        return changes, pictures


def _recalls(ranks: Tensor) -> dict[str, float]:
    metric = RecallAndMedianRank(sync_on_compute=False)  # every process has all the ranks already
    metric.update(ranks)
    return {name: float(value) for name, value in metric.compute().items()}


def _within(scores: dict[str, float]) -> dict[str, float]:
    return {f"within_{name}": value for name, value in scores.items()}


def _by_chance(gallery: Gallery) -> dict[str, float]:
    recipes = gallery.by_recipe(gallery.answers)
    each, queries = [chance(len(answers.unique())) for answers in recipes], [len(answers) for answers in recipes]
    within = {name: fmean((own[name] for own in each), queries) for name in each[0]}
    return chance(len(gallery.sources)) | _within(within)


def _untrained(gallery: Gallery, data: GsirData) -> Scores:
    """The controls that look at the features. Under `cosine`, a query without a before picture ties, and ranks last."""

    def unit_vectors(pictures: list[tuple[Recipe, Picture | None]]) -> Tensor:
        zeros = np.zeros(data.store.width)
        rows = [zeros if picture is None else data.store.picture(recipe, picture) for recipe, picture in pictures]
        return F.normalize(torch.from_numpy(np.array(rows, dtype=np.float32)))

    def scores(changes: Tensor, pictures: Tensor, similarity: Similarity) -> dict[str, float]:
        ranks = rank(changes, pictures[gallery.sources], gallery.answers, similarity)[0]
        return _recalls(ranks) | _within(_recalls(gallery.ranks_within_recipes(changes, pictures, similarity)))

    before = unit_vectors([(recipe, change.before) for recipe, change in gallery.queries])
    after = unit_vectors([(recipe, change.after) for recipe, change in gallery.queries])
    result = Scores(controls={"cosine": scores(before, after, dot)})
    try:
        encoder = data.text_side
        text = data.texts(encoder).rows([sentence(*query) for query in gallery.queries]) if encoder else None
    except UserError as error:  # stored features need no network, and a control is not worth a finished run
        result.undefined["zero_shot"], text = str(error).rstrip("."), None
    if text is not None:
        mean = after[gallery.sources].mean(0)
        changes = torch.cat([torch.from_numpy(text), F.normalize(before - mean) * before.any(1, keepdim=True)], 1)
        result.controls["zero_shot"] = scores(changes, torch.cat([after, F.normalize(after - mean)], 1), _zero_shot)
    return result


def _zero_shot(changes: Tensor, pictures: Tensor) -> Tensor:
    """The cosine to the sentence, and a little of the centred cosine to the before picture, which itself comes last."""
    meaning, likeness = map(dot, changes.chunk(2, 1), pictures.chunk(2, 1))
    return (meaning + _BEFORE_WEIGHT * likeness).masked_fill(likeness > _SAME_PICTURE, -2)
