"""The first paper's entity tagger (appendix A)."""

from typing import Any

from torch import Tensor

from lightning_gsir.datamodules.base import Spec
from lightning_gsir.modules.flow_graph import FlowGraphModule
from lightning_gsir.nn.flow_graph.crf import Crf
from lightning_gsir.nn.flow_graph.lstm_tagger import LstmTagger
from lightning_gsir.schema import Entity, FlowGraph


class Tagger(FlowGraphModule):
    """A BiLSTM-CRF. The defaults are Lample et al.'s sizes.

    Args:
        word_width: Of a word vector.
        character_width: Of a character vector, and of each direction of the LSTM over characters.
        width: Of each direction of the LSTM over words.
        dropout: On that LSTM's input.
    """

    finds_edges = False
    gains_from_bf16 = False

    def __init__(
        self,
        spec: Spec,
        word_width: int = 100,
        character_width: int = 25,
        width: int = 100,
        dropout: float = 0.5,
        **kwargs: Any,
    ) -> None:
        super().__init__(spec, **kwargs)
        self.crf = Crf(spec["types"])
        vocabularies = spec["words"], spec["rare_words"], spec["characters"]
        self.tagger = LstmTagger(*vocabularies, self.crf.tags, word_width, character_width, width, dropout)

    def graph_loss(self, graph: FlowGraph) -> Tensor:
        return self.crf.loss(self.tagger(graph.words), graph)

    def tag(self, encoded: FlowGraph) -> list[Entity]:
        return self.crf.decode(self.tagger(encoded.words), encoded)
