"""Our flow graph parser."""

from collections.abc import Iterator
from functools import reduce
from itertools import cycle
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lightning_gsir.datamodules.base import Spec
from lightning_gsir.errors import UserError
from lightning_gsir.graph.acyclic import likely_edges
from lightning_gsir.graph.pairs import EntityPairs
from lightning_gsir.modules.flow_graph import FlowGraphModule
from lightning_gsir.nn.basics import Dropout
from lightning_gsir.nn.flow_graph.crf import Crf
from lightning_gsir.nn.flow_graph.edge_refiner import EdgeRefiner, EdgeScores, PairInput
from lightning_gsir.nn.flow_graph.text_encoder import TextEncoder, describe_encoder
from lightning_gsir.schema import Edge, Entity, FlowGraph


class Encoded(NamedTuple):
    text: FlowGraph
    in_context: list[Tensor]  # (words, width) for each member
    out_of_context: Tensor


class JointParser(FlowGraphModule):
    """An ensemble on one pretrained encoder. Each member has its own adapters, tag layer and edge scorers.

    Args:
        encoder: A text encoder of BERT's kind, by its name on the Hugging Face hub or its folder.
        layers: How many of its layers to keep; all if unset.
        frozen_layers: How many of the lowest get no adapters.
        rank: Of the adapters.
        adapter_learning_rate: For them.
        masking: The share of the tokens that training hides.
        members: Of the ensemble. Time grows in proportion.
        scorers: Edge scorers in each member.
        width: Of an entity's vector.
        pair_width: Of a pair's vector.
        rounds: How many times the edges are scored again in the light of the others.
        dropout: Above the encoder.
        first_head: The probability that an entity's likeliest edge needs.
        further_heads: The probability that its other edges need.
    """

    def __init__(
        self,
        spec: Spec,
        encoder: str = "FacebookAI/roberta-base",
        layers: int | None = None,
        frozen_layers: int = 0,
        rank: int = 16,
        adapter_learning_rate: float = 5e-4,
        masking: float = 0.1,
        members: int = 1,
        scorers: int = 1,
        width: int = 256,
        pair_width: int = 64,
        rounds: int = 2,
        dropout: float = 0.25,
        first_head: float = 0.4,
        further_heads: float = 0.5,
        **kwargs: Any,
    ) -> None:
        if min(members, scorers, width, pair_width, 1 if layers is None else layers) < 1 or min(rank, rounds) < 0:
            raise UserError("The model's members, scorers, layers and widths must be 1 or more; rank and rounds, 0.")
        if spec.get("text_encoder", {}).get("name") != encoder:
            spec = spec | {"text_encoder": describe_encoder(encoder)}
        super().__init__(spec, **kwargs)
        self.adapter_learning_rate, self.masking = adapter_learning_rate, masking
        self.thresholds = first_head, further_heads
        self.types, self.labels = spec["types"], spec["labels"]
        self.encoder = TextEncoder(spec["text_encoder"], layers, frozen_layers, members, rank)
        self.crf = Crf(self.types)
        self.taggers = nn.ModuleList(
            nn.Sequential(Dropout(dropout), nn.Linear(self.encoder.width, self.crf.tags)) for _ in range(members)
        )
        sizes = self.encoder.width, len(self.types), len(self.labels), width, pair_width, rounds, dropout
        self.refiners = nn.ModuleList(EdgeRefiner(*sizes) for _ in range(members * scorers))

    def learning_rate_of(self, name: str) -> float:
        return self.adapter_learning_rate if name.startswith("encoder.") else self.learning_rate

    def encode(self, text: FlowGraph) -> Encoded:
        tokens = self.encoder.tokenize(text.words)
        vectors = [self.encoder(tokens, member, self.masking) for member in range(len(self.taggers))]
        return Encoded(text, [0.7 * F.layer_norm(v, v.shape[1:]) for v in vectors], self.encoder.out_of_context(tokens))

    def _emissions(self, encoded: Encoded) -> list[Tensor]:
        with torch.autocast(self.device.type, enabled=False):
            return [tagger(words) for tagger, words in zip(self.taggers, encoded.in_context, strict=True)]

    def _edge_scores(self, encoded: Encoded, graph: FlowGraph) -> Iterator[list[EdgeScores]]:
        """The scores of each round, one scorer at a time, since those of a long recipe take much memory."""
        in_float32 = torch.autocast(self.device.type, enabled=False)  # small matrices of ever new shapes gain nothing
        given = in_float32(PairInput.of)(EntityPairs(graph, self.types), encoded.out_of_context)
        for refiner, words in zip(self.refiners, cycle(encoded.in_context)):
            yield in_float32(refiner.forward)(words, given)

    def graph_loss(self, graph: FlowGraph) -> Tensor:
        """Each member learns as if it were alone, so that their errors differ."""
        encoded = self.encode(graph)
        loss = torch.stack([self.crf.loss(emissions, graph) for emissions in self._emissions(encoded)]).mean()
        if len(graph.entities) < 2:
            return loss
        gold = torch.zeros(len(graph.entities), len(graph.entities), dtype=torch.long)
        for edge in graph.edges:
            gold[edge.source, edge.target] = 1 + self.labels.index(edge.label)
        gold = gold.fill_diagonal_(0).to(self.device)
        return loss + torch.stack([s.loss(gold) for rounds in self._edge_scores(encoded, graph) for s in rounds]).mean()

    def tag(self, encoded: Encoded) -> list[Entity]:
        return self.crf.decode(torch.stack(self._emissions(encoded)).mean(0), encoded.text)

    def link(self, encoded: Encoded, graph: FlowGraph) -> list[Edge]:
        total = reduce(torch.add, (rounds[-1].labels[..., 1:].exp() for rounds in self._edge_scores(encoded, graph)))
        probabilities, labels = (best.cpu().numpy() for best in (total / len(self.refiners)).max(2))
        return [
            Edge(source=source, target=target, label=self.labels[labels[source, target]])
            for source, target in likely_edges(probabilities, *self.thresholds)
        ]
