"""A tagger that judges each short span of words as a whole, and so errs differently from a CRF."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lightning_gsir.graph.layout import line_of_words
from lightning_gsir.graph.tags import SpanProbabilities
from lightning_gsir.schema import FlowGraph

_WIDTH = 128


class SpanTagger(nn.Module):
    def __init__(self, word_width: int, types: int, longest: int, dropout: float) -> None:
        super().__init__()
        self.types, self.longest = types, longest
        self.dropout, self.roles = nn.Dropout(dropout), nn.Linear(word_width, 3 * _WIDTH)
        self.length = nn.Parameter(0.1 * torch.randn(longest, _WIDTH))
        self.output = nn.Linear(_WIDTH, 1 + types)
        self.output.bias.data[0] = 4  # nearly all spans are no entity

    def forward(self, words: Tensor, text: FlowGraph) -> Tensor:
        """Log-probabilities (start, length - 1, 1 + types), from (words, word_width). Class 0 is no entity."""
        first, last, inner = self.roles(self.dropout(words)).chunk(3, 1)
        extra, sums = torch.arange(self.longest, device=words.device), F.pad(inner.cumsum(0), (0, 0, 1, 0))
        ends = torch.arange(len(words), device=words.device)[:, None] + extra
        lines = torch.tensor(line_of_words(text) + [-1] * self.longest, device=words.device)
        leaves_line, ends = lines[ends] != lines[ends[:, :1]], ends.clamp(max=len(words) - 1)
        means = (F.embedding(ends + 1, sums) - sums[:-1, None]) / (extra[:, None] + 1)
        scores = self.output(F.gelu(first[:, None] + F.embedding(ends, last) + means + self.length))
        return (scores + F.pad(1e4 * leaves_line[..., None], (0, self.types))).log_softmax(2)


def span_loss(scores: Tensor, graph: FlowGraph, types: Sequence[str]) -> Tensor:
    gold = torch.zeros(scores.shape[:2], dtype=torch.long)
    for entity in graph.entities:
        if entity.end - entity.start <= scores.shape[1]:
            gold[entity.start, entity.end - entity.start - 1] = 1 + types.index(entity.type)
    return F.nll_loss(scores.flatten(0, 1), gold.flatten().to(scores.device), reduction="sum")


def span_probabilities(probabilities: Tensor, at_least: float) -> SpanProbabilities:
    """The entities that are `at_least` so probable, from the exponentials of a `SpanTagger`'s scores."""
    of_types = probabilities[..., 1:]
    likely = zip((of_types >= at_least).nonzero().tolist(), of_types[of_types >= at_least].tolist(), strict=True)
    return {(start, start + extra + 1, kind): probability for (start, extra, kind), probability in likely}
