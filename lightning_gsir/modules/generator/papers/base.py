"""The options that the papers' generators share."""

from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from lightning_gsir.console import note
from lightning_gsir.datamodules.procedure import ProcedureBatch, ProcedureData, ProcedureSpec
from lightning_gsir.errors import UserError
from lightning_gsir.modules.base import Schedule
from lightning_gsir.modules.generator.base import Generator
from lightning_gsir.modules.generator.embedding import Embedding, Sizes
from lightning_gsir.modules.generator.papers.fast_path import FastPath
from lightning_gsir.modules.generator.papers.word_vectors import read_word_vectors
from lightning_gsir.nn.arrangement import Arrangement
from lightning_gsir.nn.attention import Cache
from lightning_gsir.nn.decoding import search


class TransformerGenerator(Generator):
    """A generator whose `network` is built from `sizes`.

    Args:
        width: The size of the hidden states and of the feed-forward layers.
        heads: The number of heads in each attention.
        layers: The number of layers in each Transformer.
        word_width: The size of a word vector.
        dropout: The dropout in every layer.
        label_smoothing: The share of each target's probability that is spread over the vocabulary.
        word_vectors: A text file in GloVe's format, to start the word vectors from.
    """

    network: Any
    gains_from_cpu_kernels = has_fast_path = True

    def __init__(
        self,
        spec: ProcedureSpec,
        width: int = 768,
        heads: int = 12,
        layers: int = 2,
        word_width: int = 300,
        dropout: float = 0.1,
        label_smoothing: float = 0.1,
        word_vectors: str | None = None,
        learning_rate: float = 1e-4,
        warmup: float = 0.1,
        schedule: Schedule = "linear",
        average_decay: float | None = 0.9999,
        patience: int | None = 10,
        **kwargs: Any,
    ) -> None:
        super().__init__(
            spec,
            learning_rate=learning_rate,
            warmup=warmup,
            schedule=schedule,
            average_decay=average_decay,
            patience=patience,
            **kwargs,
        )
        if min(layers, word_width) < 1 or not (0 <= dropout < 1 and 0 <= label_smoothing < 1):
            raise UserError("model.layers and model.word_width must be 1 or more, and dropout and smoothing below 1.")
        positions = spec.clip_positions, spec.text_positions
        self.sizes = Sizes(
            len(self.tokenizer), self.picture_width, width, heads, layers, word_width, dropout, *positions
        )
        self.label_smoothing, self.word_vectors = label_smoothing, word_vectors

    def prefers_bf16(self, device: torch.device) -> bool:
        """On a CPU a narrow model's products are too small to pay for the conversions."""
        return self.gains_from_bf16 and (device.type != "cpu" or self.sizes.width >= 256)

    def start_word_vectors(self, embedding: Embedding) -> None:
        if self.word_vectors and self.spec.pretrained:  # a checkpoint opens without the file
            path = Path(self.word_vectors).expanduser()
            vectors = read_word_vectors(path, self.tokenizer.vocabulary, self.sizes.word_width)
            for index, vector in vectors.items():
                embedding.word.weight.data[index] = torch.from_numpy(vector)
            note(f"{path} has {len(vectors):,} of the vocabulary's {len(self.tokenizer):,} words.")

    @cached_property
    def fast_path(self) -> FastPath:
        return FastPath(self.network)

    def calibrate(self, data: ProcedureData) -> None:
        if self.takes_fast_path:
            self.fast_path.measure(data)

    def forward(self, batch: ProcedureBatch) -> Tensor:
        if self.takes_fast_path and self.training:  # a validation loss is not worth a compilation of its own
            return self.fast_path.logits(batch)
        return self.network(Arrangement.of(batch))

    def on_after_backward(self) -> None:
        if self.takes_fast_path and self.trainer.accumulate_grad_batches > 1:
            for weights in self.parameters():  # a CUDA graph's next run overwrites the gradients that it gave
                weights.grad = None if weights.grad is None else weights.grad.clone()

    def search(self, cache: Cache) -> list[list[int]]:
        if self.takes_fast_path:
            return self.fast_path.search(cache, self.beams)
        return search(self.network.advance, cache, self.beams)

    def generate(self, batch: ProcedureBatch) -> list[list[int]]:
        return self.network.generate(batch, self.search)

    def teardown(self, stage: str) -> None:
        self.fast_path.release()
