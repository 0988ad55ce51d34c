"""When each of Whisper's tokens is said, from where its decoder looks. Whisper's own timestamps are a second off."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
import torch
from scipy.ndimage import median_filter
from torch import Tensor

FRAME_SECONDS = 0.02  # of the encoder's output
_SMOOTHED_FRAMES = 7


def alignment_heads(network: Any) -> list[tuple[int, int]]:
    """The layer and number of the heads that follow the speech: those that the model names, or its upper half."""
    layers, heads = network.config.decoder_layers, network.config.decoder_attention_heads
    named = [(layer, head) for layer, head in getattr(network.generation_config, "alignment_heads", None) or ()]
    if named and max(named)[0] < layers:  # a distilled model may still name its teacher's
        return named
    return [(layer, head) for layer in range(layers // 2, layers) for head in range(heads)]


@contextmanager
def attention_scores(network: Any) -> Iterator[list[Tensor]]:
    """After a pass over one window, the list has a (tokens, frames) matrix for each of the alignment heads.

    `output_attentions` would need the slow kind of attention everywhere, so the queries and keys are caught instead.
    """
    heads, caught = alignment_heads(network), dict[Any, Tensor]()
    attentions = [layer.encoder_attn for layer in network.model.decoder.layers]
    scores: list[Tensor] = []
    with ExitStack() as hooks:
        for layer in {layer for layer, _ in heads}:
            for projection in (attentions[layer].q_proj, attentions[layer].k_proj):
                hooks.enter_context(projection.register_forward_hook(lambda own, _, out: caught.update({own: out[0]})))
        yield scores
    for layer, head in heads:
        attention, width = attentions[layer], attentions[layer].head_dim
        queries, keys = (caught[part].split(width, -1)[head].float() for part in (attention.q_proj, attention.k_proj))
        scores.append(queries @ keys.T * width**-0.5)


def token_starts(scores: Sequence[Tensor]) -> np.ndarray:
    """The second at which each token starts, given each head's (tokens, frames) scores."""
    weights = torch.stack(list(scores)).softmax(-1)
    weights = (weights - weights.mean(1, keepdim=True)) / (weights.std(1, correction=0, keepdim=True) + 1e-9)
    likeness = median_filter(weights.cpu().numpy(), size=(1, 1, _SMOOTHED_FRAMES)).mean(0)
    return best_starts(likeness) * FRAME_SECONDS


def best_starts(likeness: np.ndarray) -> np.ndarray:
    """The first column of each row, where rows take the columns in turn so that their sum is greatest."""
    sums = np.pad(likeness.astype(np.float64).cumsum(1), ((0, 0), (1, 0)))
    best, gains = sums[0], []  # best[column]: the greatest sum of the rows so far, if they end before that column
    for row in sums[1:]:
        gains.append(best - row)
        best = row + np.maximum.accumulate(gains[-1])
    starts = [likeness.shape[1]]
    for gain in reversed(gains):
        starts.append(int(gain[: starts[-1] + 1].argmax()))
    return np.array([0, *starts[:0:-1]])
