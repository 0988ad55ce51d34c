"""MART and Transformer-XL. Each reads the ingredient list if the data gives one."""

from functools import partial
from typing import Any

from lightning_gsir.datamodules.procedure import ProcedureSpec
from lightning_gsir.errors import UserError
from lightning_gsir.modules.generator.papers.base import TransformerGenerator
from lightning_gsir.modules.generator.papers.mart_layer import MartLayer
from lightning_gsir.modules.generator.papers.recurrent_network import RecurrentTransformer
from lightning_gsir.modules.generator.papers.transformer_xl_layer import TransformerXLLayer


class Mart(TransformerGenerator):
    """Lei et al.'s memory-augmented recurrent transformer.

    Args:
        memory_cells: Vectors in each layer's memory.
    """

    def __init__(self, spec: ProcedureSpec, memory_cells: int = 1, **kwargs: Any) -> None:
        super().__init__(spec, **kwargs)
        if memory_cells < 1:
            raise UserError("model.memory_cells must be 1 or more.")
        self.network = RecurrentTransformer(self.sizes, partial(MartLayer, cells=memory_cells), spec.ingredients)
        self.start_word_vectors(self.network.embed)


class TransformerXL(TransformerGenerator):
    """Dai et al.'s Transformer-XL, as a generator."""

    def __init__(self, spec: ProcedureSpec, **kwargs: Any) -> None:
        super().__init__(spec, **kwargs)
        self.network = RecurrentTransformer(self.sizes, TransformerXLLayer, spec.ingredients)
        self.start_word_vectors(self.network.embed)
