"""Scores a parser, also on the edges that it finds between the gold entities."""

from typing import Any, NamedTuple

from lightning_gsir.callbacks.scorer import Evaluation, Scorer
from lightning_gsir.graph.changes import derive_changes
from lightning_gsir.metrics.agreement import edge_counts, entity_counts
from lightning_gsir.metrics.f1 import Counts
from lightning_gsir.runs.scores import Scores
from lightning_gsir.schema import FlowGraph, Recipe


class Parse(NamedTuple):
    graph: FlowGraph  # from the words alone
    on_gold_entities: FlowGraph


class FlowGraphScorer(Scorer):
    def combine(self, outputs: list[Parse], gold: list[Recipe], data: Any) -> list[Recipe]:
        """The recipes with the predicted graphs, and the changes that follow from them."""
        return [
            recipe.model_copy(update={"graph": graph, "changes": derive_changes(graph, recipe.language)})
            for (graph, _), recipe in zip(outputs, gold, strict=True)
        ]

    def score(self, evaluation: Evaluation, quick: bool) -> Scores:
        finds_edges, pairs = self.module.finds_edges, list(zip(evaluation.outputs, evaluation.gold, strict=True))
        counts = super().score(evaluation, quick).counts
        scores = Scores.of_counts({kind: counts.get(kind, Counts()) for kind in ["entity", "edge"][: 1 + finds_edges]})
        if finds_edges:
            given = sum((edge_counts(parse.on_gold_entities, recipe.graph) for parse, recipe in pairs), Counts())
            scores.values |= Scores.of_counts({"edge": given}, "{kind}_{measure}_gold_entities").values
        for parse, recipe in pairs:
            own = (edge_counts if finds_edges else entity_counts)(parse.graph, recipe.graph)
            scores.by_recipe[recipe.id] = 200.0 * own.matched, own.predicted + own.gold
        return scores
