"""The dense measures (SODA_c, CIDEr, METEOR), on predictions made by moving and mixing a data set's own steps.

Pass a data set with timed sentences, such as youcook2, or nothing for a generated one of its size.
"""

import random
import sys
import time

from benchmarks.scoring import sentence
from lightning_gsir.datasets.open import open_corpus
from lightning_gsir.metrics.dense import dense_scores
from lightning_gsir.schema import Recipe, Step


def generated(rng, videos=1790, steps=8):
    return [
        Recipe(id=str(video), steps=[Step(text=sentence(rng), start=30 * i, end=30 * i + 25) for i in range(steps)])
        for video in range(videos)
    ]


def predicted(gold, rng):
    """Each step is found roughly, and its sentence begins rightly and ends as some other one does."""
    sentences = [step.text.split() for recipe in gold for step in recipe.steps]

    def found(step):
        start, end = sorted(abs(at + rng.gauss(0, 0.3) * (step.end - step.start)) for at in (step.start, step.end))
        return Step(text=" ".join(step.text.split()[:3] + rng.choice(sentences)[3:]), start=start, end=end)

    return [Recipe(id=recipe.id, steps=[found(step) for step in recipe.steps]) for recipe in gold]


if __name__ == "__main__":
    rng = random.Random(0)
    gold = open_corpus(sys.argv[1]).recipes if sys.argv[1:] else generated(rng)
    ours = predicted(gold, rng)
    dense_scores(ours[:1], gold[:1])  # the first use of METEOR on a machine indexes its paraphrases
    start, processor = time.perf_counter(), time.process_time()
    scores = dense_scores(ours, gold, "mart")
    print(f"{len(gold):,} videos: {time.perf_counter() - start:.1f} s, {time.process_time() - processor:.1f} s of CPU")
    print(scores)
