"""Scores every pair of entities, then scores them again in the light of the graph that it has so far."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lightning_gsir.modules.flow_graph.pairs import BUCKETS, EntityPairs, bucket

_COUNTED = 5  # entities between two others: 0 to 3, or more
_ENTITY_FACTS, _GRAPH_FACTS = 5, 14


def _category_sizes(types: int) -> list[int]:
    return [BUCKETS] * 3 + [2 * _COUNTED * types] * 2 + [2 * types * types, 16, 4]


@dataclass
class PairInput:
    """What all the scorers of an ensemble are told about `n` entities."""

    words: Tensor  # (n, 4): the first, the last, the one before and the one after
    types: Tensor  # (n,)
    facts: Tensor  # (n, _ENTITY_FACTS)
    categories: Tensor  # (n², 8)
    amounts: Tensor  # (n, n, types + 2)
    shares_word: Tensor  # (n, n)

    @classmethod
    def of(cls, pairs: EntityPairs, plain_vectors: Tensor) -> "PairInput":
        """`plain_vectors` (words, width) are out of context."""
        types, count = pairs.types_between.shape[2], len(pairs.type)
        source, target, forward = pairs.type[:, None], pairs.type, pairs.forward
        categories = np.stack(
            [
                *map(bucket, (pairs.entities_apart, pairs.sentences_apart, pairs.words_apart)),
                pairs.like_target_between.clip(max=_COUNTED - 1) + _COUNTED * (forward + 2 * target),
                pairs.like_source_between.clip(max=_COUNTED - 1) + _COUNTED * (forward + 2 * source),
                2 * (source * types + target) + forward,
                pairs.match + 4 * forward + 8 * pairs.named_between,
                pairs.named_between.T + 2 * forward,
            ],
            -1,
        ) + np.cumsum([0, *_category_sizes(types)[:-1]])
        shares = pairs.match > 0
        named_before, named_after = (shares & (forward == 0)).any(1), (shares & (forward == 1)).any(1)
        facts = (
            named_before,
            named_after,
            pairs.sentence == pairs.sentence.max(),
            pairs.sentence == 0,
            pairs.rank / count,
        )
        words = np.stack([pairs.start, pairs.end - 1, pairs.start - 1, pairs.end], 1).clip(0, len(plain_vectors) - 1)

        names = F.normalize(
            torch.stack([plain_vectors[a:b].sum(0) for a, b in zip(pairs.start, pairs.end, strict=True)])
        )
        alike = (names @ names.T).fill_diagonal_(0)[..., None]
        tensor = partial(torch.as_tensor, device=names.device)
        return cls(
            words=tensor(words),
            types=tensor(pairs.type),
            facts=tensor(np.stack(facts, 1).astype(np.float32)),
            categories=tensor(categories).flatten(0, 1),
            amounts=torch.cat([tensor(pairs.types_between).log1p(), 3 * alike, 3 * alike.relu() ** 2], -1),
            shares_word=tensor(shares).float(),
        )


@dataclass
class EdgeScores:
    """Log-probabilities, from two views of the same pairs."""

    labels: Tensor  # (source, target, 1 + labels): each pair on its own, so that heads may be several; 0 is no edge
    heads: Tensor  # (source, target): targets compete for a source; the diagonal is for having no head

    def loss(self, gold: Tensor) -> Tensor:
        """`gold` (source, target) holds 0, or 1 + the label's number."""
        is_head = (gold > 0).float()
        is_head.diagonal().copy_(is_head.sum(1) == 0)
        of_pairs = -self.labels.gather(2, gold[..., None])[..., 0]
        of_heads = -(self.heads * is_head / is_head.sum(1, keepdim=True)).sum()
        return of_pairs.sum() - of_pairs.trace() + of_heads / 2


class _Round(nn.Module):
    def __init__(self, width: int, pair_width: int, labels: int) -> None:
        super().__init__()
        self.roles, self.root = nn.Linear(width, 4 * pair_width), nn.Linear(width, 1)
        self.mix, self.output = nn.Linear(pair_width, pair_width), nn.Linear(pair_width, labels + 2)
        with torch.no_grad():
            self.output.bias[1] = 3  # nearly all pairs have no edge

    def forward(self, entities: Tensor, pairs: Tensor) -> tuple[Tensor, EdgeScores]:
        source, target, source_factor, target_factor = self.roles(entities).chunk(4, 1)
        pairs = pairs + torch.addcmul(source[:, None] + target, source_factor[:, None], target_factor)
        pairs = pairs + self.mix(pairs.relu())
        scores = self.output(pairs.relu())
        heads = scores[..., 0].diagonal_scatter(self.root(entities)[:, 0]).log_softmax(1)
        no_edge = scores[..., 1] - heads.clamp(min=-12) / 2  # a target that loses the competition is less likely
        return pairs, EdgeScores(torch.cat([no_edge[..., None], scores[..., 2:]], -1).log_softmax(-1), heads)


def _graph_facts(edges: Tensor, shares_word: Tensor) -> Tensor:
    """(n, n, _GRAPH_FACTS) from the probabilities of edges (n, n): how each pair relates through other edges."""
    identity = torch.eye(len(edges), device=edges.device)
    steps = edges / edges.sum(1, keepdim=True).clamp(min=1)
    reaches = (torch.linalg.inv(identity - 0.97 * steps) - identity).clamp(0, 1)  # by paths of any length
    holds_name = (reaches.T @ shares_word).clamp(max=1)  # something that flowed into the source has the target's name
    same_contents = ((reaches + identity).T @ shares_word @ (reaches + identity)).clamp(max=1)
    two_steps, heads, sources = edges @ edges, edges.cumsum(1), edges.cumsum(0)
    rivals = heads - edges, heads[:, -1:] - heads, sources - edges, sources[-1:] - sources  # earlier and later ones
    kin = two_steps, two_steps.T, edges @ edges.T, edges.T @ edges, reaches, reaches.T
    names = holds_name, holds_name.T, same_contents, edges.T @ shares_word
    return torch.stack([*kin, *names, *rivals], -1).clamp(max=2)


class EdgeRefiner(nn.Module):
    """A vector for each entity and for each pair, and `rounds` passes of messages along the likely edges."""

    def __init__(
        self,
        word_width: int,
        maps: int,
        types: int,
        labels: int,
        width: int,
        pair_width: int,
        rounds: int,
        dropout: float,
    ) -> None:
        super().__init__()
        self.dropout, self.norm = nn.Dropout(dropout), nn.LayerNorm(width)
        self.word, self.entity = nn.Linear(word_width, width), nn.Linear(4 * width + _ENTITY_FACTS, width)
        self.entity_type = nn.Embedding(types, width)
        self.categories = nn.EmbeddingBag(sum(_category_sizes(types)), pair_width, mode="sum")
        self.amounts = nn.Linear(types + 2, pair_width)
        self.attention = nn.Linear(maps, 2 * pair_width, bias=False) if maps else None
        nn.init.normal_(self.entity_type.weight, std=0.3)
        nn.init.normal_(self.categories.weight, std=0.1)
        self.rounds = nn.ModuleList(_Round(width, pair_width, labels) for _ in range(rounds + 1))
        self.to_entities = nn.ModuleList(nn.Linear(2 * pair_width + 2 * labels + width, width) for _ in range(rounds))
        self.to_pairs = nn.ModuleList(nn.Linear(2 * labels + _GRAPH_FACTS, pair_width) for _ in range(rounds))

    def forward(self, words: Tensor, given: PairInput, attention: tuple[Tensor, Tensor, Tensor]) -> list[EdgeScores]:
        """Each round's scores. The last is the answer; all are trained.

        `words` is (words, word_width), and `attention` is `Reading.attention_among` the entities.
        """
        words, count = F.gelu(self.word(self.dropout(words))), len(given.types)
        entities = self.entity(torch.cat([words[given.words].flatten(1), given.facts], 1)) + self.entity_type(
            given.types
        )
        pairs = self.categories(given.categories)
        if self.attention:
            i, j, weights = attention
            there, back = self.attention(self.dropout(weights)).chunk(2, 1)
            pairs = pairs.index_add(0, i * count + j, there).index_add_(0, j * count + i, back)
        pairs = pairs.view(count, count, -1) + self.amounts(given.amounts)
        others = 1 - torch.eye(count, device=words.device)[..., None]
        results = []
        for number, score in enumerate(self.rounds):
            seen = self.dropout(self.norm(entities))
            pairs, scores = score(seen, pairs)
            results.append(scores)
            if number < len(self.to_pairs):
                labelled = scores.labels.detach()[..., 1:].exp() * others
                entities = entities + self.to_entities[number](self.dropout(_messages(labelled, pairs, seen)))
                facts = _graph_facts(labelled.sum(2), given.shares_word)
                pairs = pairs + self.to_pairs[number](torch.cat([labelled, labelled.transpose(0, 1), facts], 2))
        return results


def _messages(labelled: Tensor, pairs: Tensor, entities: Tensor) -> Tensor:
    """What each entity's likely edges, out and in, say about it. `labelled` is (source, target, labels)."""
    edges = labelled.sum(2)
    weighted, sources = edges[..., None] * pairs.relu(), edges.sum(0)[:, None].clamp(min=1)
    outgoing = weighted.sum(1), labelled.sum(1)
    incoming = weighted.sum(0) / sources, labelled.sum(0).clamp(max=2), edges.T @ entities / sources
    return torch.cat([*outgoing, *incoming], 1)
