"""Scores a retriever: R@k and MedR in the gallery of the whole split, beside two untrained controls."""

from collections.abc import Hashable
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple, cast

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from lightning_gsir.callbacks.scorer import Evaluation, Scorer
from lightning_gsir.datamodules.gsir import GsirData, query_indexes
from lightning_gsir.metrics.retrieval import RecallAndMedianRank, chance, rank
from lightning_gsir.runs.scores import Scores
from lightning_gsir.schema import Picture, Recipe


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


class RetrievalScorer(Scorer):
    @torch.no_grad()
    def combine(self, outputs: list[QueryVectors], gold: list[Recipe], data: GsirData) -> list[Ranking]:
        gallery, device = Gallery(gold, data), self.module.device
        changes, pictures = (torch.cat(vectors).to(device) for vectors in zip(*outputs, strict=True))
        ranks, top = rank(changes, pictures[gallery.sources], gallery.answers.to(device), self.module.similarity)
        names = [(recipe.id, cast(Picture, change.after)) for recipe, change in gallery.queries]
        rest, tops = iter(ranks.tolist()), ([names[q] for q in best] for best in gallery.sources[top.cpu()].tolist())
        return [
            Ranking(recipe.id, own, list(islice(rest, len(own))), list(islice(tops, len(own))))
            for recipe, own in zip(gold, map(query_indexes, gold), strict=True)
        ]

    def score(self, evaluation: Evaluation, quick: bool) -> Scores:
        rankings, data = evaluation.predictions, evaluation.data
        scores = Scores(_recalls(torch.tensor([own for ranking in rankings for own in ranking.ranks])))
        if quick:
            return scores
        gallery = Gallery(evaluation.gold, data)
        scores.values["gallery"] = len(gallery.sources)
        scores.by_recipe = {own.id: (100 * own.ranks.count(1), len(own.ranks)) for own in rankings}
        scores.controls["random"] = chance(len(gallery.sources))
        if data.needs_answers or not data.finetune:
            scores.controls["cosine"] = _recalls(_ranks_by_before_picture(gallery, data))
        return scores


def _recalls(ranks: Tensor) -> dict[str, float]:
    metric = RecallAndMedianRank(sync_on_compute=False)  # every process has all the ranks already
    metric.update(ranks)
    return {name: float(value) for name, value in metric.compute().items()}


def _ranks_by_before_picture(gallery: Gallery, data: GsirData) -> Tensor:
    """A query without a before picture ties with the whole gallery, and so ranks last."""

    def unit_vectors(pictures: list[tuple[Recipe, Picture | None]]) -> Tensor:
        zeros = np.zeros(data.store.width)
        rows = [zeros if picture is None else data.store.picture(recipe, picture) for recipe, picture in pictures]
        return F.normalize(torch.from_numpy(np.array(rows, dtype=np.float32)))

    before = unit_vectors([(recipe, change.before) for recipe, change in gallery.queries])
    after = unit_vectors([(recipe, change.after) for recipe, change in gallery.queries])
    return rank(before, after[gallery.sources], gallery.answers)[0]
