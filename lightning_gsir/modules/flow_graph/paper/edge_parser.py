"""The first paper's flow graph parser (appendix A)."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from lightning_gsir.datamodules.flow_graph import FlowGraphSpec
from lightning_gsir.modules.flow_graph.paper.arborescence import best_heads
from lightning_gsir.modules.flow_graph.paper.feature_scorer import FeatureScorer
from lightning_gsir.modules.flow_graph.paper.tagger import Tagger
from lightning_gsir.modules.flow_graph.windows import entity_windows
from lightning_gsir.schema import Edge, FlowGraph


class EdgeParser(Tagger):
    """A feature-based edge scorer with Chu-Liu/Edmonds, which gives an entity one head at most.

    It trains the paper's tagger beside it, sharing no weights, so that one run can parse raw text.

    Args:
        feature_bits: The features are hashed into a table of 2 ** feature_bits rows.
        feature_learning_rate: The learning rate of that table.
    """

    finds_edges = True

    def __init__(
        self, spec: FlowGraphSpec, feature_bits: int = 18, feature_learning_rate: float = 0.02, **kwargs: Any
    ) -> None:
        super().__init__(spec, **kwargs)
        self.labels, self.feature_learning_rate = spec.labels, feature_learning_rate
        self.edge_scorer = FeatureScorer(spec.types, len(self.labels), feature_bits)

    def learning_rate_of(self, name: str) -> float:
        return self.feature_learning_rate if name.startswith("edge_scorer.") else self.learning_rate

    def graph_loss(self, graph: FlowGraph) -> Tensor:
        """The tagger's loss, and for each entity a softmax over all heads and labels. Its gold heads share the mass."""
        if len(graph.entities) < 2:
            return super().graph_loss(graph)
        scores = self.edge_scorer(graph)
        gold = torch.zeros_like(scores)
        for edge in graph.edges:
            gold[edge.source, edge.target, self.labels.index(edge.label)] = 1
        gold[..., 0].diagonal().copy_(gold.sum((1, 2)) == 0)
        gold = gold.flatten(1) / gold.sum((1, 2))[:, None]
        return super().graph_loss(graph) - (scores.flatten(1).log_softmax(1) * gold).sum()

    def link(self, encoded: FlowGraph, graph: FlowGraph) -> list[Edge]:
        shape = len(graph.entities), len(graph.entities)
        scores, labels = np.full(shape, -np.inf, np.float32), np.zeros(shape, np.int16)
        for shown, decided in entity_windows(graph.entities):
            part = graph.model_copy(update={"entities": [graph.entities[index] for index in shown]})
            best, label = (values.cpu().numpy()[decided] for values in self.edge_scorer(part).max(2))
            scores[np.ix_(shown[decided], shown)], labels[np.ix_(shown[decided], shown)] = best, label
        return [
            Edge(source=source, target=head, label=self.labels[labels[source, head]])
            for source, head in enumerate(best_heads(scores))
            if head != source
        ]
