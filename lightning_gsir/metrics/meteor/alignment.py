"""METEOR's beam search for the best set of matches, for many sentence pairs at once.

The search reads the reference from left to right. It prefers more matched words, then fewer chunks, then shorter
distances. Published scores depend on two habits of the original program, which are kept and marked below.
"""

import numpy as np

from lightning_gsir.metrics.grams import spread
from lightning_gsir.metrics.meteor.matches import EXACT

BEAM = 40
NO_CHUNK = -1


def align(matches: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Choose among the rows of `matches`. `lengths` is (pairs, 2): the words of the reference and the hypothesis.

    Gives the chosen rows, and each pair's number of chunks.
    """
    moves = _Moves(matches, lengths)
    pair = np.arange(len(lengths))
    matched, chunks, distance, covered_until = np.zeros((4, len(pair)), int)
    chunk_end = np.full(len(pair), NO_CHUNK)  # where in the hypothesis the open chunk would go on
    used = np.zeros((len(pair), lengths[:, 1].max() // 8 + 2), np.uint8)  # a bit for each word of the hypothesis
    total_chunks, history = np.zeros(len(pair), int), []

    for position in range(moves.positions + 1):
        # Every path takes every move that is open to it. One that is within a phrase can only wait.
        waiting = covered_until > position
        first, count = moves.first[pair, position], moves.count[pair, position]
        first, count = np.where(waiting, moves.WAIT, first), np.where(waiting, 1, count)
        parent = np.repeat(np.arange(len(pair)), count)
        move = first[parent] + _ranks(parent)
        byte = moves.byte[move]
        free = (used[parent, byte] & moves.low_bits[move]) | (used[parent, byte + 1] & moves.high_bits[move]) == 0
        parent, move = parent[free], move[free]

        # First habit: a free match is charged the distances of those tried before it, in place of its own.
        own = moves.distance[move]
        before = np.cumsum(own) - own
        new_distance = distance[parent] + before - before[np.arange(len(move)) - _ranks(parent)]
        new_distance += own * moves.forced[move]
        open_end = chunk_end[parent]
        new_chunks = chunks[parent] + ((open_end != NO_CHUNK) & (open_end != moves.start[move]) & (move != moves.WAIT))
        new_matched = matched[parent] + moves.gain[move]

        keys = pair[parent], new_matched.max() - new_matched, new_chunks, new_distance
        order = np.argsort(np.ravel_multi_index(keys, [key.max() + 1 for key in keys]), kind="stable")
        finished = lengths[keys[0][order], 0] == position
        rank = _ranks(keys[0][order])
        best, kept = order[finished & (rank == 0)], order[~finished & (rank < BEAM)]
        total_chunks[keys[0][best]] = new_chunks[best]
        history.append((parent[best], parent[kept], move[kept]))
        if not len(kept):
            break

        parent, move = parent[kept], move[kept]
        matched, chunks, distance = new_matched[kept], new_chunks[kept], new_distance[kept]
        pair, used = pair[parent], used[parent]
        used[np.arange(len(kept)), moves.byte[move]] |= moves.low_bits[move]
        used[np.arange(len(kept)), moves.byte[move] + 1] |= moves.high_bits[move]
        chunk_end = np.where(move == moves.WAIT, chunk_end[parent], moves.end[move])
        covered_until = np.maximum(covered_until[parent], moves.covers_until[move])

    chosen, paths = [], np.zeros(0, int)
    for best_parents, parents, taken in reversed(history):
        chosen.append(taken[paths])
        paths = np.concatenate([parents[paths], best_parents])
    rows = moves.rows[np.concatenate(chosen)]
    return rows[rows[:, 2] > 0], total_chunks


class _Moves:
    """At each word of each reference: the matches that start there, then passing over the word, as an empty match."""

    WAIT = -1

    def __init__(self, found: np.ndarray, lengths: np.ndarray) -> None:
        self.positions = int(lengths[:, 0].max())
        forced = _without_rival(found[:, 0], found[:, 1], found[:, 2]) & _without_rival(found[:, 0], *found.T[3:5])

        may_pass = np.arange(self.positions + 1) <= lengths[:, :1]  # passing the very end closes the last chunk
        may_pass[found[forced, 0], found[forced, 1]] = False
        passes = np.pad(np.argwhere(may_pass), ((0, 0), (0, 4)))
        rows = np.concatenate([found, passes])
        slots = np.ravel_multi_index((rows[:, 0], rows[:, 1]), may_pass.shape)
        order = np.argsort(slots, kind="stable")
        self.count = np.bincount(slots, minlength=may_pass.size).reshape(may_pass.shape)
        self.first = np.cumsum(self.count).reshape(may_pass.shape) - self.count

        self.rows = np.pad(rows[order], ((0, 1), (0, 0)))  # the last is WAIT
        self.forced = np.pad(np.pad(forced, (0, len(passes)))[order], (0, 1))
        _, position, reference_words, start, hypothesis_words, kind = self.rows.T
        is_match = reference_words > 0
        self.start = np.where(is_match, start, NO_CHUNK)
        self.end = np.where(is_match, start + hypothesis_words, NO_CHUNK)
        self.covers_until = position + reference_words
        self.distance = np.abs(position - start) * is_match
        # Second habit: the words of an inexact match count a half each, rounded down on either side.
        self.gain = np.where(kind == EXACT, 2 * reference_words, reference_words // 2 + hypothesis_words // 2)
        bits = ((1 << hypothesis_words) - 1) << (start % 8)  # a phrase is short, so its words lie within two bytes
        self.byte, self.low_bits, self.high_bits = start // 8, bits.astype(np.uint8), (bits >> 8).astype(np.uint8)


def _without_rival(pair: np.ndarray, starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Whether no other span of the same pair shares a word with each span."""
    span, word = spread(starts, lengths)
    word += pair[span] * (word.max(initial=0) + 1)
    return np.bincount(span, np.bincount(word)[word] > 1, len(starts)) == 0


def _ranks(groups: np.ndarray) -> np.ndarray:
    """Each item's place, from 0, within its group. `groups` is sorted."""
    sizes = np.bincount(groups)
    return np.arange(len(groups)) - (np.cumsum(sizes) - sizes)[groups]
