"""The base of the flow graph parsers."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar

import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from lightning_gsir.callbacks.flow_graph import Parse
from lightning_gsir.datamodules.flow_graph import FlowGraphBatch, FlowGraphSpec
from lightning_gsir.errors import UserError
from lightning_gsir.modules.base import RecipeModule
from lightning_gsir.modules.flow_graph.windows import training_pieces
from lightning_gsir.nn.kernels import fast_kernels
from lightning_gsir.schema import Edge, Entity, FlowGraph


class FlowGraphModule(RecipeModule[FlowGraphBatch]):
    """A subclass writes `graph_loss`, `tag` and `link`, each for one recipe. `spec` names the `types` and `labels`."""

    task = "flow_graph"
    spec: FlowGraphSpec
    finds_edges: ClassVar[bool] = True

    def __init__(self, spec: FlowGraphSpec, **kwargs: Any) -> None:
        if self.finds_edges and not spec.labels:
            raise UserError("No training recipe has an edge. Annotate some, or train --config tagger.")
        super().__init__(spec, **kwargs)

    def graph_loss(self, graph: FlowGraph) -> Tensor:
        """The loss of one gold graph, summed over it. A model without trainable weights needs none."""
        raise NotImplementedError

    def encode(self, text: FlowGraph) -> Any:
        """Work that `tag` and `link` share, done once for a graph that has only words."""
        return text

    @abstractmethod
    def tag(self, encoded: Any) -> list[Entity]:
        """The entities, in text order."""

    def link(self, encoded: Any, graph: FlowGraph) -> list[Edge]:
        """The edges between the graph's entities, of which there are two or more."""
        return []

    @property
    def monitor(self) -> str:
        return "val/edge_f1" if self.finds_edges else "val/entity_f1"

    def loss(self, batch: FlowGraphBatch) -> Tensor:
        return torch.stack([self._loss_in_pieces(graph) for graph in batch.graphs]).mean()

    def _loss_in_pieces(self, graph: FlowGraph) -> Tensor:
        if len(pieces := training_pieces(graph)) == 1:
            return self.graph_loss(graph)
        return torch.stack([self.recomputed(self.graph_loss, piece) for piece in pieces]).sum()

    def recomputed(self, function: Callable[[Any], Tensor], argument: Any) -> Tensor:
        """`function(argument)`. The backward pass computes it again, in place of keeping its work in memory."""

        def compute(_: Tensor) -> Tensor:
            with fast_kernels(self.device, self.gains_from_cpu_kernels):  # the backward pass is outside `batch_loss`
                return function(argument)

        # From this tensor, `checkpoint` learns whose random state to keep.
        return checkpoint(compute, torch.zeros(0, device=self.device), use_reentrant=False)

    def predict(self, batch: FlowGraphBatch) -> list[Parse]:
        parses = []
        for given in batch.graphs:
            encoded = self.encode(text := FlowGraph(lines=given.lines))
            found, gold = (text.model_copy(update={"entities": each}) for each in (self.tag(encoded), given.entities))
            for graph in (found, gold):
                graph.edges = self.link(encoded, graph) if len(graph.entities) > 1 else []
            parses.append(Parse(found, gold))
        return parses
