"""The first paper's entity tagger (appendix A)."""

from typing import Any

from torch import Tensor

from lightning_gsir.datamodules.flow_graph import FlowGraphSpec
from lightning_gsir.modules.base import Schedule
from lightning_gsir.modules.flow_graph.base import FlowGraphModule
from lightning_gsir.modules.flow_graph.crf import Crf
from lightning_gsir.modules.flow_graph.paper.lstm_tagger import LstmTagger
from lightning_gsir.schema import Entity, FlowGraph


class Tagger(FlowGraphModule):
    """A BiLSTM-CRF. The defaults are Lample et al.'s sizes.

    Args:
        word_width: The size of a word vector.
        character_width: The size of a character vector, and of each direction of the LSTM over characters.
        width: The size of each direction of the LSTM over words.
        dropout: The dropout on that LSTM's input.
    """

    finds_edges = False
    gains_from_bf16 = False

    def __init__(
        self,
        spec: FlowGraphSpec,
        word_width: int = 100,
        character_width: int = 25,
        width: int = 100,
        dropout: float = 0.5,
        learning_rate: float = 0.005,
        schedule: Schedule = "linear",
        **kwargs: Any,
    ) -> None:
        super().__init__(spec, learning_rate=learning_rate, schedule=schedule, **kwargs)
        self.crf = Crf(spec.types)
        vocabularies = spec.words, spec.statistics.rare_words, spec.characters
        self.tagger = LstmTagger(*vocabularies, self.crf.tags, word_width, character_width, width, dropout)

    def graph_loss(self, graph: FlowGraph) -> Tensor:
        return self.crf.loss(self.tagger(graph.words), graph)

    def tag(self, encoded: FlowGraph) -> list[Entity]:
        return self.crf.decode(self.tagger(encoded.words), encoded)
