"""Decoding a flow graph of 120 entities and 400 words, beside networkx and the plain forward algorithm."""

import time
import timeit

import networkx
import numpy as np
import torch
from rich.console import Console

from lightning_gsir.cli.result import table
from lightning_gsir.modules.flow_graph.crf import log_partition, viterbi
from lightning_gsir.modules.flow_graph.joint.acyclic import likely_edges
from lightning_gsir.modules.flow_graph.paper.arborescence import best_heads

NODES, WORDS, TAGS = 120, 400, 21


def milliseconds(function, repeats=20):
    return 1000 * min(timeit.repeat(function, timer=time.process_time, number=1, repeat=repeats))


def with_networkx(scores):
    graph = networkx.DiGraph()
    graph.add_weighted_edges_from((-1 if i == j else j, i, score) for (i, j), score in np.ndenumerate(scores))
    return networkx.maximum_spanning_arborescence(graph)


def word_by_word(emissions, transitions):
    totals = emissions[0]
    for row in emissions[1:]:
        totals = (totals[:, None] + transitions).logsumexp(0) + row
    return totals.logsumexp(0)


def main():
    torch.set_num_threads(1)
    scores = np.random.default_rng(0).normal(size=(NODES, NODES))
    cycles = scores + scores.T - 100 * np.eye(NODES)  # mutual favourites and dear roots: a cycle at nearly every step
    probabilities = torch.from_numpy(8 * scores).softmax(1).numpy()
    chain = torch.randn(WORDS, TAGS, requires_grad=True), torch.randn(TAGS, TAGS, requires_grad=True)
    rows = [
        [name, milliseconds(lambda s=s: best_heads(s)), milliseconds(lambda s=s: with_networkx(s), 1), "networkx"]
        for name, s in (("Chu-Liu/Edmonds, random scores", scores), ("Chu-Liu/Edmonds, full of cycles", cycles))
    ]
    loss, looped = (milliseconds(lambda f=f: f(*chain).backward()) for f in (log_partition, word_by_word))
    rows += [
        ["several heads, no cycle", milliseconds(lambda: likely_edges(probabilities, 0.4, 0.5)), None, ""],
        ["Viterbi", milliseconds(lambda: viterbi(*chain)), None, ""],
        ["CRF loss and gradient", loss, looped, "a loop over the words"],
    ]
    Console().print(table(f"{NODES} entities, {WORDS} words, one core", ["", "ms", "baseline ms", "baseline"], rows))


if __name__ == "__main__":
    main()
