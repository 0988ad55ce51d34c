"""Our flow graph parser."""

from collections.abc import Callable, Iterator
from functools import partial, reduce
from itertools import cycle
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lightning_gsir.datamodules.flow_graph import FlowGraphSpec
from lightning_gsir.errors import UserError
from lightning_gsir.graph.tags import likely_entities
from lightning_gsir.modules.base import Schedule
from lightning_gsir.modules.flow_graph.base import FlowGraphModule
from lightning_gsir.modules.flow_graph.crf import Crf
from lightning_gsir.modules.flow_graph.joint.acyclic import likely_edges
from lightning_gsir.modules.flow_graph.joint.edge_refiner import EdgeRefiner, EdgeScores, PairInput
from lightning_gsir.modules.flow_graph.joint.span_tagger import SpanTagger, span_loss, span_probabilities
from lightning_gsir.modules.flow_graph.joint.text_encoder import Reading, TextEncoder, describe_encoder
from lightning_gsir.modules.flow_graph.pairs import EntityPairs
from lightning_gsir.modules.flow_graph.windows import entity_windows
from lightning_gsir.modules.pretrained import keep_in_checkpoints
from lightning_gsir.schema import Edge, Entity, FlowGraph

_NEGLIGIBLE = 0.02  # probability of an entity
_MANY_ENTITIES = 128  # past which training keeps the work of only one edge scorer in memory


class Encoded(NamedTuple):
    text: FlowGraph
    readings: list[Reading]  # one for each member
    out_of_context: Tensor


class JointParser(FlowGraphModule):
    """An ensemble on one pretrained encoder. Each member has its own adapters, taggers and edge scorers.

    Args:
        encoder: A text encoder of BERT's kind, by its name on the Hugging Face hub or its folder.
        layers: How many of the encoder's layers to keep. If null, all.
        frozen_layers: How many of the lowest layers get no adapters.
        rank: The rank of the LoRA adapters, which are all that training changes in the encoder.
        adapter_learning_rate: The learning rate of the adapters.
        masking: The share of the tokens that training hides.
        members: The size of the ensemble. Time grows in proportion.
        scorers: The number of edge scorers in each member.
        width: The size of an entity's vector.
        pair_width: The size of the vector of a pair of entities.
        rounds: How many times the edges are scored again in the light of the others.
        dropout: The dropout in the layers above the encoder.
        attention: Show the edge scorers how two entities attend to each other in the encoder.
        longest_span: A second tagger judges each span of up to this many words. With 0 the CRF decides, by Viterbi.
        entity_threshold: The probability that an entity needs, in the mean of the two taggers.
        first_head: The probability that an entity's likeliest edge needs.
        further_heads: The probability that its other edges need.
    """

    gains_from_cpu_kernels = True

    def __init__(
        self,
        spec: FlowGraphSpec,
        encoder: str = "FacebookAI/roberta-base",
        layers: int | None = 8,
        frozen_layers: int = 1,
        rank: int = 16,
        adapter_learning_rate: float = 5e-4,
        masking: float = 0.1,
        members: int = 3,
        scorers: int = 2,
        width: int = 256,
        pair_width: int = 64,
        rounds: int = 2,
        dropout: float = 0.25,
        attention: bool = True,
        longest_span: int = 8,
        entity_threshold: float = 0.45,
        first_head: float = 0.4,
        further_heads: float = 0.5,
        learning_rate: float = 1.5e-3,
        weight_decay: float = 0.05,
        warmup: float = 0.07,
        schedule: Schedule = "linear",
        **kwargs: Any,
    ) -> None:
        if min(members, scorers, width, pair_width, 1 if layers is None else layers) < 1 or min(rank, rounds) < 0:
            raise UserError("The model's members, scorers, layers and widths must be 1 or more; rank and rounds, 0.")
        if not 0 <= longest_span <= 100:
            raise UserError("model.longest_span must be from 0 to 100 words.")
        if spec.get("text_encoder", {}).get("name") != encoder:
            spec = spec | {"text_encoder": describe_encoder(encoder)}
        super().__init__(
            spec, learning_rate=learning_rate, weight_decay=weight_decay, warmup=warmup, schedule=schedule, **kwargs
        )
        self.adapter_learning_rate, self.masking = adapter_learning_rate, masking
        self.entity_threshold, self.edge_thresholds = entity_threshold, (first_head, further_heads)
        self.types, self.labels = spec.types, spec.labels
        self.encoder = TextEncoder(spec["text_encoder"], layers, frozen_layers, members, rank, spec.pretrained)
        if Path(encoder).is_dir():  # a folder may be gone when the run is opened
            keep_in_checkpoints(self.encoder.parameters())
        self.crf = Crf(self.types)
        self.taggers = nn.ModuleList(
            nn.Sequential(nn.Dropout(dropout), nn.Linear(self.encoder.width, self.crf.tags)) for _ in range(members)
        )
        self.span_taggers = nn.ModuleList(
            SpanTagger(self.encoder.width, len(self.types), longest_span, dropout)
            for _ in range(members)
            if longest_span
        )
        sizes = self.encoder.width, self.encoder.maps * attention, len(self.types), len(self.labels)
        self.refiners = nn.ModuleList(
            EdgeRefiner(*sizes, width, pair_width, rounds, dropout) for _ in range(members * scorers)
        )

    def learning_rate_of(self, name: str) -> float:
        return self.adapter_learning_rate if name.startswith("encoder.") else self.learning_rate

    def encode(self, text: FlowGraph) -> Encoded:
        tokens = self.encoder.tokenize(text.words)
        readings = [self.encoder(tokens, member, self.masking) for member in range(len(self.taggers))]
        for reading in readings:
            reading.vectors = 0.7 * F.layer_norm(reading.vectors, [self.encoder.width])
        return Encoded(text, readings, self.encoder.out_of_context(tokens))

    def _emissions(self, encoded: Encoded) -> list[Tensor]:
        with torch.autocast(self.device.type, enabled=False):
            return [tagger(own.vectors) for tagger, own in zip(self.taggers, encoded.readings, strict=True)]

    def _span_scores(self, encoded: Encoded) -> list[Tensor]:
        with torch.autocast(self.device.type, enabled=False):
            members = zip(self.span_taggers, encoded.readings, strict=True)
            return [tagger(own.vectors, encoded.text) for tagger, own in members]

    def _edge_scorers(self, encoded: Encoded, graph: FlowGraph) -> Iterator[Callable[[], list[EdgeScores]]]:
        """Each gives its scores of every round when it is called, since those of a long recipe take much memory."""
        in_float32 = torch.autocast(self.device.type, enabled=False)  # small matrices of ever new shapes gain nothing
        given = in_float32(PairInput.of)(EntityPairs(graph, self.types), encoded.out_of_context)
        members = [(own.vectors, given, own.attention_among(given.words[:, 1])) for own in encoded.readings]
        for refiner, inputs in zip(self.refiners, cycle(members)):
            yield partial(in_float32(refiner.forward), *inputs)

    def graph_loss(self, graph: FlowGraph) -> Tensor:
        """Each member learns as if it were alone, so that their errors differ."""
        encoded = self.encode(graph)
        loss = torch.stack([self.crf.loss(emissions, graph) for emissions in self._emissions(encoded)]).mean()
        if self.span_taggers:
            loss = loss + torch.stack([span_loss(s, graph, self.types) for s in self._span_scores(encoded)]).mean() / 2
        if len(graph.entities) < 2:
            return loss
        gold = torch.zeros(len(graph.entities), len(graph.entities), dtype=torch.long)
        for edge in graph.edges:
            gold[edge.source, edge.target] = 1 + self.labels.index(edge.label)
        gold = gold.fill_diagonal_(0).to(self.device)

        def losses(scorer: Callable[[], list[EdgeScores]]) -> Tensor:
            return torch.stack([scores.loss(gold) for scores in scorer()])

        run = partial(self.recomputed, losses) if len(gold) > _MANY_ENTITIES else losses
        return loss + torch.cat([run(scorer) for scorer in self._edge_scorers(encoded, graph)]).mean()

    def tag(self, encoded: Encoded) -> list[Entity]:
        emissions = torch.stack(self._emissions(encoded)).mean(0)
        if not self.span_taggers:
            return self.crf.decode(emissions, encoded.text)
        by_crf = self.crf.entity_probabilities(emissions, encoded.text, _NEGLIGIBLE)
        scores = torch.stack(self._span_scores(encoded)).exp().mean(0)
        by_spans = span_probabilities(scores, _NEGLIGIBLE)
        mean = {span: (by_crf.get(span, 0) + by_spans.get(span, 0)) / 2 for span in by_crf | by_spans}
        return likely_entities(mean, self.types, self.entity_threshold)

    def link(self, encoded: Encoded, graph: FlowGraph) -> list[Edge]:
        shape = len(graph.entities), len(graph.entities)
        probabilities, labels = np.zeros(shape, np.float32), np.zeros(shape, int)
        for shown, decided in entity_windows(graph.entities):
            part = graph.model_copy(update={"entities": [graph.entities[index] for index in shown]})
            total = reduce(
                torch.add, (score()[-1].labels[..., 1:].exp() for score in self._edge_scorers(encoded, part))
            )
            for whole, best in zip((probabilities, labels), (total / len(self.refiners)).max(2), strict=True):
                whole[np.ix_(shown[decided], shown)] = best.cpu().numpy()[decided]
        return [
            Edge(source=source, target=target, label=self.labels[labels[source, target]])
            for source, target in likely_edges(probabilities, *self.edge_thresholds)
        ]
