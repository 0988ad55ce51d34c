"""`lightning score` beside pycocoevalcap's four scorers, each as a whole process. The baseline needs Java.

Pass MART's predictions and reference paragraphs, or nothing for generated ones of the size of YouCook2's test split.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from rich.console import Console

from lightning_gsir.cli.result import table

VERBS = "add cut chop mix stir pour place put fry boil heat spread sprinkle season cook cover remove slice".split()
FOODS = "oil salt pepper onion onions garlic water flour eggs butter chicken sauce cheese tomatoes rice dough".split()
PLACES = "pan pot bowl oven plate mixture top dish".split()
BASELINE = """
import json, re, sys
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.meteor.meteor import Meteor
from pycocoevalcap.rouge.rouge import Rouge

predicted, gold = (json.load(open(path)) for path in sys.argv[1:])
words = lambda text: [" ".join(re.sub("[^a-zA-Z]", " ", text).lower().split())]
texts = {k: words(gold[k]) for k in gold}, {
    k: words(" ".join(step["sentence"] for step in predicted["results"].get(k, []))) for k in gold
}
scores = [Bleu(4).compute_score(*texts, verbose=0)[0][3]]
scores += [scorer().compute_score(*texts)[0] for scorer in (Meteor, Rouge, Cider)]
print(json.dumps({key: 100 * score for key, score in zip(["bleu4", "meteor", "rouge_l", "cider"], scores)}))
"""


def sentence(rng):
    verb, first, second, to, place = map(rng.choice, (VERBS, FOODS, FOODS, ["in a", "to the"], PLACES))
    return f"{verb} the {first} and {second} {to} {place}"


def generated(folder, videos=329, steps=8):
    rng = random.Random(0)
    results = {str(video): [{"sentence": sentence(rng)} for _ in range(steps)] for video in range(videos)}
    (folder / "predicted.json").write_text(json.dumps({"results": results}))
    (folder / "gold.json").write_text(json.dumps({k: " ".join(sentence(rng) for _ in range(steps)) for k in results}))
    return folder / "predicted.json", folder / "gold.json"


def measured(*arguments):
    """Seconds on the clock, seconds of CPU, and the scores."""
    start, before = time.perf_counter(), os.times()
    scores = json.loads(subprocess.run([sys.executable, *arguments], capture_output=True, check=True).stdout)
    cpu = sum(os.times()[2:4]) - sum(before[2:4])
    return [time.perf_counter() - start, cpu, *(scores[key] for key in ("bleu4", "meteor", "rouge_l", "cider"))]


def main():
    with tempfile.TemporaryDirectory() as folder:
        predicted, gold = sys.argv[1:] or generated(Path(folder))
        ours = measured("-m", "lightning_gsir", "score", predicted, "--references", gold, "--json")
        theirs = measured("-c", BASELINE, predicted, gold)
    title = f"{'Given' if sys.argv[1:] else 'Synthetic'} paragraphs: {theirs[0] / ours[0]:.1f} times as fast"
    header = ["", "seconds", "CPU seconds", "BLEU-4", "METEOR", "ROUGE-L", "CIDEr-D"]
    Console(width=120).print(table(title, header, [["lightning score", *ours], ["pycocoevalcap", *theirs]]))


if __name__ == "__main__":
    main()
