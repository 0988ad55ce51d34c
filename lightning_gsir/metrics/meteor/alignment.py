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
    cost, covered_until = pair * moves.pair_cost, np.zeros_like(pair)
    chunk_end = np.full(len(pair), NO_CHUNK)  # where in the hypothesis the open chunk would go on
    used = np.zeros((len(pair), lengths[:, 1].max() // 64 + 2), np.uint64)  # a bit for each word of the hypothesis
    total_chunks, history = np.zeros(len(pair), int), []

    for position in range(moves.positions + 1):
        # Every path takes every move that is open to it. One that is within a phrase can only wait.
        waiting = covered_until > position
        count = np.where(waiting, 1, moves.count[position][pair])
        parent, move = spread(np.where(waiting, moves.WAIT, moves.first[position][pair]), count)
        cell = parent * used.shape[1] + moves.cell[move]
        free = (used.take(cell) & moves.low_bits[move]) | (used.take(cell + 1) & moves.high_bits[move]) == 0

        # First habit: a free match is charged the distances of those tried before it, in place of its own.
        own = moves.distance[move] * free
        before, free = own.cumsum() - own, np.flatnonzero(free)
        cost -= before[count.cumsum() - count]
        parent, move = parent[free], move[free]
        closing = np.where(waiting | (chunk_end == NO_CHUNK), 0, moves.chunk_cost)
        costs = (cost + closing)[parent] + before[free] + moves.cost[move]
        going_on = np.flatnonzero(chunk_end[parent] == moves.start[move])
        costs[going_on] -= closing[parent[going_on]]

        order = np.argsort(costs, kind="stable")
        sizes = np.bincount(pair[parent], minlength=len(lengths))
        firsts, finished = sizes.cumsum() - sizes, lengths[:, 0] == position
        best, (pair, ranked) = order[firsts[finished]], spread(firsts, sizes.clip(max=BEAM) * ~finished)
        total_chunks[finished] = costs[best] % moves.word_cost // moves.chunk_cost
        kept = order[ranked]
        history.append((parent[best], parent := parent[kept], move := move[kept]))

        cost, used = costs[kept], used.take(parent, axis=0)
        cell, cells = np.arange(0, used.size, used.shape[1]) + moves.cell[move], used.reshape(-1)
        cells[cell] |= moves.low_bits[move]
        cells[cell + 1] |= moves.high_bits[move]
        chunk_end = np.where(waiting[parent], chunk_end[parent], moves.end[move])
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
        slots = rows[:, 1] * len(lengths) + rows[:, 0]
        order = np.argsort(slots, kind="stable")
        self.count = np.bincount(slots, minlength=may_pass.size).reshape(-1, len(lengths))  # (positions, pairs)
        self.first = np.cumsum(self.count).reshape(self.count.shape) - self.count

        self.rows = np.pad(rows[order], ((0, 1), (0, 0)))  # the last is WAIT
        forced = np.pad(np.pad(forced, (0, len(passes)))[order], (0, 1))
        pair, position, reference_words, start, hypothesis_words, kind = self.rows.T
        is_match = reference_words > 0
        self.start = np.where(is_match, start, NO_CHUNK)
        self.end = np.where(is_match, start + hypothesis_words, NO_CHUNK)
        self.covers_until = position + reference_words
        self.distance = np.abs(position - start) * is_match
        # Second habit: the words of an inexact match count a half each, rounded down on either side.
        gain = np.where(kind == EXACT, 2 * reference_words, reference_words // 2 + hypothesis_words // 2)
        # One number orders the paths: by pair, then by matched words, then by chunks, then by distance.
        self.chunk_cost = int(np.bincount(pair, self.distance).max()) + 1
        self.word_cost = self.chunk_cost * (self.positions + 1)
        self.pair_cost = self.word_cost * (int(lengths.sum(axis=1).max()) + 1)
        self.cost = self.distance * forced - gain * self.word_cost
        bits, shift = ((1 << hypothesis_words) - 1).astype(np.uint64), (start % 64).astype(np.uint64)
        self.cell, self.low_bits, self.high_bits = start // 64, bits << shift, bits >> 1 >> (63 - shift)


def _without_rival(pair: np.ndarray, starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Whether no other span of the same pair shares a word with each span."""
    span, word = spread(starts, lengths)
    word += pair[span] * (word.max(initial=0) + 1)
    return np.bincount(span, np.bincount(word)[word] > 1, len(starts)) == 0
