"""A linear-chain conditional random field over BIO tags."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from lightning_gsir.graph.tags import tag_numbers, tagged_entities
from lightning_gsir.schema import Entity, FlowGraph

FORBIDDEN = -1e4


def log_partition(emissions: Tensor, transitions: Tensor) -> Tensor:
    """Log of the summed exponentials of all paths' scores. `emissions` (words, tags), `transitions` (from, to).

    The forward algorithm is a product of matrices. Multiplying neighbours takes log2(words) batched calls.
    """
    emissions, transitions = emissions.double(), transitions.double()
    first = emissions[:1, None].expand(-1, len(transitions), -1)  # every row is the start of the path
    scores = torch.cat([first, transitions + emissions[1:, None]])
    shifts = scores.detach().amax((1, 2), keepdim=True)
    factors, total = (scores - shifts).exp(), shifts.sum()
    while (count := len(factors)) > 1:
        factors = torch.cat([factors[: count - 1 : 2] @ factors[1::2], factors[count - count % 2 :]])
        scales = factors.detach().amax((1, 2), keepdim=True)
        factors, total = factors / scales, total + scales.log().sum()
    return (total + factors[0, 0].sum().log()).float()


def viterbi(emissions: Tensor, transitions: Tensor) -> list[int]:
    """The path with the highest score. Shapes as for `log_partition`."""
    rows, moves = (scores.detach().double().cpu().numpy() for scores in (emissions, transitions))
    best, came_from = rows[0], []
    for row in rows[1:]:
        candidates = best[:, None] + moves
        came_from.append(candidates.argmax(0))
        best = candidates.max(0) + row
    path = [int(np.argmax(best))]
    for previous in reversed(came_from):
        path.append(int(previous[path[-1]]))
    return path[::-1]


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
