"""The steps that `describe` hears with no run, on real transcripts, beside equal cuts that copy the speech in them."""

import argparse
import time
from statistics import fmean

import torch
from rich.console import Console

from lightning_gsir.cli.result import table
from lightning_gsir.datasets.open import open_corpus
from lightning_gsir.metrics.dense import dense_scores
from lightning_gsir.metrics.f1 import Counts
from lightning_gsir.metrics.segments import recipe_segment_counts
from lightning_gsir.pipelines.chat_filter import ChatFilter
from lightning_gsir.schema import Recipe, Step
from lightning_gsir.text.spoken_steps import spoken_steps


def equal_cuts(recipe, count):
    cuts = [(recipe.duration * n / count, recipe.duration * (n + 1) / count) for n in range(count)]
    return [
        Step(start=a, end=b, text=" ".join(s.text for s in recipe.speech if a <= (s.start + s.end) / 2 < b)[:5000])
        for a, b in cuts
    ]


def row(name, find_steps, gold):
    start = time.process_time()
    found = [Recipe(id=recipe.id, steps=find_steps(recipe.model_copy(update={"steps": []}))) for recipe in gold]
    seconds = time.process_time() - start
    f1 = sum(map(recipe_segment_counts, found, gold), Counts()).f1
    figures = [fmean(len(recipe.steps) for recipe in found), f1, *dense_scores(found, gold, "mart").values(), seconds]
    return [name, *(f"{figure:.1f}" for figure in figures)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", default="youcook2_timed")
    parser.add_argument("--split", default="test")
    args = parser.parse_args()

    corpus, chat_filter = open_corpus(args.data).recipes, ChatFilter(torch.device("cpu"))
    gold = [recipe for recipe in corpus if recipe.split == args.split]
    count = round(fmean(len(recipe.steps) for recipe in corpus if recipe.split == "train"))
    rows = [
        row("describe", lambda recipe: spoken_steps(chat_filter.sort(recipe), recipe.duration), gold),
        row(f"{count} equal cuts", lambda recipe: equal_cuts(recipe, count), gold),
    ]
    header = ["", "steps a video", "segment_f1", "soda_c", "dense_cider", "dense_meteor", "CPU seconds"]
    Console(width=120).print(table(f"{len(gold)} videos of {args.data} (Zhou et al. 2018)", header, rows))
