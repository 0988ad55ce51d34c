"""The first paper's edge scorer: a log-linear model over features of two entities, after Maeta et al. 2015."""

import zlib
from collections.abc import Iterable, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from lightning_gsir.modules.flow_graph.pairs import EntityPairs, bucket
from lightning_gsir.schema import FlowGraph

# A feature is one combination of values. `u` is the source and `v` the target; every template also has the direction.
TEMPLATES = [
    "u.type v.type",
    "u.type v.type entities_apart",
    "u.type v.type sentences_apart",
    "u.type v.type words_apart",
    "u.type v.type same_line same_sentence u.listed v.listed",
    "u.type v.type same_sentence like_u_between like_v_between",
    "u.type v.type sentences_apart u.closes v.opens",
    "u.type v.type match named_between",
    "u.type v.type match like_v_between u.listed",
    "u.type v.type u.before same_sentence like_v_between",
    "u.type v.type u.after same_sentence like_v_between",
    "u.type v.type v.before same_sentence like_u_between",
    "u.type v.type v.after same_sentence like_u_between",
    "u.type v.type u.before v.after same_sentence",
    "u.name v.name",
    "u.name v.type",
    "u.type v.name",
    "u.name v.type same_sentence like_v_between",
    "u.type v.name same_sentence like_u_between",
    "u.type u.before v.name same_sentence",
    "u.type u.after v.name same_sentence",
    "u.type v.name v.after like_u_between",
    "u.last v.last",
    "u.last v.type entities_apart",
    "u.type v.last entities_apart",
]


def _numbers(values: Iterable[object]) -> np.ndarray:
    return np.array([zlib.crc32(str(value).encode()) for value in values])


def _values(graph: FlowGraph, pairs: EntityPairs) -> dict[str, np.ndarray]:
    words = ["", *(word.lower() for word in graph.words), ""]
    same_sentence = pairs.sentences_apart == 0
    peers = same_sentence & (pairs.type == pairs.type[:, None])
    of_entity = {
        "type": pairs.type,
        "name": _numbers(pairs.stems),
        "last": _numbers(stems[-1] for stems in pairs.stems),
        "before": _numbers(words[start - (words[start] in ("a", "an", "the"))] for start in pairs.start),
        "after": _numbers(words[end + 1] for end in pairs.end),
        "listed": np.array([graph.lines[line].section == "ingredients" for line in pairs.line]),
        "opens": ~(peers & (pairs.entities_apart < 0)).any(1),  # the first of its type in its sentence
        "closes": ~(peers & (pairs.entities_apart > 0)).any(1),
    }
    return {
        **{f"u.{name}": values[:, None] for name, values in of_entity.items()},
        **{f"v.{name}": values for name, values in of_entity.items()},
        **{name: bucket(getattr(pairs, name)) for name in ("entities_apart", "sentences_apart", "words_apart")},
        "same_sentence": same_sentence,
        "same_line": pairs.line == pairs.line[:, None],
        "like_u_between": pairs.like_source_between.clip(max=2),
        "like_v_between": pairs.like_target_between.clip(max=2),
        "match": pairs.match,
        "named_between": pairs.named_between,
    }


class FeatureScorer(nn.Module):
    """Features are hashed into `2 ** bits` rows, each with a weight for every label."""

    def __init__(self, types: Sequence[str], labels: int, bits: int) -> None:
        super().__init__()
        self.types, self.bits = types, bits
        self.weights = nn.EmbeddingBag(2**bits, labels, mode="sum")
        nn.init.zeros_(self.weights.weight)

    def forward(self, graph: FlowGraph) -> Tensor:
        """Scores (source, target, labels). An entity paired with itself stands for its being a root."""
        pairs = EntityPairs(graph, self.types)
        values, rows = _values(graph, pairs), []
        for number, template in enumerate(TEMPLATES):
            key = np.sign(pairs.entities_apart) + 3 * number
            for name in template.split():
                key = (key * 1_000_003 + values[name]) * 0x5851F42D4C957F2D  # wraps round, as a hash should
            rows.append(key >> (64 - self.bits) & (2**self.bits - 1))
        features = torch.from_numpy(np.stack(rows, -1)).to(self.weights.weight.device)
        return self.weights(features.flatten(0, 1)).unflatten(0, features.shape[:2])
