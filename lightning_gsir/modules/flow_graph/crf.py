"""A linear-chain conditional random field over BIO tags."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from lightning_gsir.graph.tags import SpanProbabilities, tag_numbers, tagged_entities
from lightning_gsir.schema import Entity, FlowGraph

FORBIDDEN = -1e4


def log_partition(emissions: Tensor, transitions: Tensor) -> Tensor:
    """Log of the summed exponentials of all paths' scores. `emissions` (words, tags), `transitions` (from, to).

    The forward algorithm is a product of matrices. Multiplying neighbours takes log2(words) batched calls.
    They need float64, which a Mac's GPU lacks, and are small, so they stay on the CPU.
    """
    device, emissions, transitions = emissions.device, emissions.cpu().double(), transitions.cpu().double()
    first = emissions[:1, None].expand(-1, len(transitions), -1)  # every row is the start of the path
    scores = torch.cat([first, transitions + emissions[1:, None]])
    shifts = scores.detach().amax((1, 2), keepdim=True)
    factors, total = (scores - shifts).exp(), shifts.sum()
    while (count := len(factors)) > 1:
        factors = torch.cat([factors[: count - 1 : 2] @ factors[1::2], factors[count - count % 2 :]])
        scales = factors.detach().amax((1, 2), keepdim=True)
        factors, total = factors / scales, total + scales.log().sum()
    return (total + factors[0, 0].sum().log()).float().to(device)


def viterbi(emissions: Tensor, transitions: Tensor) -> list[int]:
    """The path with the highest score. Shapes as for `log_partition`."""
    rows, moves = (scores.detach().cpu().double().numpy() for scores in (emissions, transitions))
    best, came_from = rows[0], []
    for row in rows[1:]:
        candidates = best[:, None] + moves
        came_from.append(candidates.argmax(0))
        best = candidates.max(0) + row
    path = [int(np.argmax(best))]
    for previous in reversed(came_from):
        path.append(int(previous[path[-1]]))
    return path[::-1]


def entity_probabilities(emissions: Tensor, transitions: Tensor, at_least: float) -> SpanProbabilities:
    """For each entity, the probability of all the paths that hold it, where that is `at_least` so much.

    Shapes as for `log_partition`, with the tags of `graph.tags.tag_numbers`.
    """
    rows, moves = (scores.detach().cpu().double().numpy() for scores in (emissions, transitions))
    total = np.logaddexp.reduce
    before, after, closed = np.zeros((3, *rows.shape))  # `closed` is `after` where the next word continues nothing
    closing = [0, *range(1, len(moves), 2)]
    before[0] = rows[0]
    for word in range(1, len(rows)):
        before[word] = total(before[word - 1, :, None] + moves, 0) + rows[word]
        onward = moves + rows[-word] + after[-word]
        after[-word - 1], closed[-word - 1] = total(onward, 1), total(onward[:, closing], 1)
    before -= total(before[-1])

    found, bar = {}, np.log(at_least)
    for start, kind in np.argwhere((before + after)[:, 1::2] >= bar).tolist():
        tag, inside, score = 2 * kind + 1, 2 * kind + 2, before[start, 2 * kind + 1]
        for word in range(start, len(rows)):
            if word > start:
                tag, score = inside, score + moves[tag, inside] + rows[word, inside]
            if score + after[word, tag] < bar:
                break
            if score + closed[word, tag] >= bar:
                found[start, word + 1, kind] = float(np.exp(score + closed[word, tag]))
    return found


class Crf(nn.Module):
    """Over the tags of `graph.tags.tag_numbers`. No entity starts with an I tag or runs on into the next line."""

    continues: Tensor
    forbidden: Tensor

    def __init__(self, types: Sequence[str]) -> None:
        super().__init__()
        self.types, self.tags = types, 2 * len(types) + 1
        self.transitions = nn.Parameter(torch.zeros(self.tags, self.tags))
        tags = torch.arange(self.tags)
        continues = (tags > 0) & (tags % 2 == 0)
        same_type = (tags[:, None] + 1) // 2 == (tags + 1) // 2
        self.register_buffer("continues", continues, persistent=False)
        self.register_buffer("forbidden", continues & ~same_type, persistent=False)

    def _constrained(self, emissions: Tensor, graph: FlowGraph) -> tuple[Tensor, Tensor]:
        starts = [position == 0 for line in graph.lines for position in range(len(line.words))]
        forbidden = torch.tensor(starts, device=emissions.device)[:, None] & self.continues
        return emissions.float().masked_fill(forbidden, FORBIDDEN), self.transitions.masked_fill(
            self.forbidden, FORBIDDEN
        )

    def loss(self, emissions: Tensor, graph: FlowGraph) -> Tensor:
        """The negative log-likelihood of the graph's entities, given `emissions` (words, tags)."""
        emissions, transitions = self._constrained(emissions, graph)
        tags = torch.tensor(tag_numbers(graph, self.types), device=emissions.device)
        gold = emissions.gather(1, tags[:, None]).sum() + transitions[tags[:-1], tags[1:]].sum()
        return log_partition(emissions, transitions) - gold

    def decode(self, emissions: Tensor, graph: FlowGraph) -> list[Entity]:
        return tagged_entities(viterbi(*self._constrained(emissions, graph)), self.types)

    def entity_probabilities(self, emissions: Tensor, graph: FlowGraph, at_least: float) -> SpanProbabilities:
        return entity_probabilities(*self._constrained(emissions, graph), at_least)
