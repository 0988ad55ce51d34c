"""How often `describe` names a wrong food with no run and no speech, on real photos. The model is not shown the list.

A food is any name on three or more of the corpus's ingredient lists. The test photos take 12 minutes on a core.
"""

import argparse
from collections import Counter

from rich.console import Console

from lightning_gsir.cli.result import table
from lightning_gsir.console import progress
from lightning_gsir.datasets.open import open_corpus
from lightning_gsir.nn.devices import best_device
from lightning_gsir.pipelines.picture_writer import DEFAULT_MODEL, PictureWriter
from lightning_gsir.text.mentions import IngredientNames
from lightning_gsir.text.visible_actions import ACTIONS


def common_foods(recipes):
    entries = [entry for recipe in recipes for entry in recipe.ingredients]
    names = IngredientNames(entries)  # it takes "egg" and "Eggs" for one name
    lists = Counter(i for r in recipes for i in {i for entry in r.ingredients for i in names.mentioned(entry)})
    return [entries[index] for index, count in lists.items() if count >= 3]


def counts(sentence, step, recipe, foods):
    named = [foods[index] for index in IngredientNames(foods).mentioned(sentence)]
    within = [[entry for entry in recipe.ingredients if IngredientNames([food]).find(entry)] for food in named]
    verb, true_words = sentence.split()[0].lower(), set(step.text.split())
    return {
        "sentences": 1,
        "with a food": bool(named),
        "unlisted": not all(within),  # "cheese" is on a list that has "parmesan cheese"
        "no entry": not all(IngredientNames(entries).find(food) for food, entries in zip(named, within, strict=True)),
        "food of the step": any(IngredientNames([food]).find(step.text) for food in named),
        "action of the step": any(verb in a.verbs.split() and true_words & {*a.verbs.split()} for a in ACTIONS),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", default="youcook2_photos")
    parser.add_argument("--split", default="test")
    parser.add_argument("--every", type=int, default=1, help="take only every n-th recipe")
    parser.add_argument("--model", default=DEFAULT_MODEL)
    args = parser.parse_args()

    corpus = open_corpus(args.data).recipes
    foods, writer, total = common_foods(corpus), PictureWriter(args.model, best_device()), Counter()
    for recipe in progress([r for r in corpus if r.split == args.split][:: args.every], "Describing"):
        for step, sentence in zip(
            recipe.steps, writer.write(recipe.model_copy(update={"ingredients": []})), strict=True
        ):
            total.update({"steps": 1} | (counts(sentence, step, recipe, foods) if sentence else {}))
    shares = {
        "Steps with a sentence": ("sentences", "steps"),
        "Steps with a sentence that names a food": ("with a food", "steps"),
        "Sentences that name a food that is not on the list": ("unlisted", "sentences"),
        "The same, if the food must be a whole entry of the list": ("no entry", "sentences"),
        "Sentences with a food, whose food is in the step's true sentence": ("food of the step", "with a food"),
        "Sentences whose action is in the step's true sentence": ("action of the step", "sentences"),
    }
    rows = [
        [name, f"{total[n]} of {total[of]}", f"{total[n] / max(total[of], 1):.1%}"] for name, (n, of) in shares.items()
    ]
    Console(width=120).print(
        table(f"{args.model} on {args.data} (Zhou et al.; Nishimura et al.)", ["", "count", "share"], rows)
    )
