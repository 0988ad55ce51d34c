"""Our retriever in galleries of 100 to 100,000 pictures: seconds, memory, and what ranking in two stages loses."""

import argparse
import resource
import tempfile
import time
from itertools import cycle
from pathlib import Path
from unittest.mock import patch

import numpy as np
from rich.console import Console

from benchmarks._timing import seconds_of
from lightning_gsir import load
from lightning_gsir.cli.process import import_lightning
from lightning_gsir.cli.result import table
from lightning_gsir.datasets.open import open_corpus
from lightning_gsir.training.commands import fit_configs

LARGEST, QUERIES, _ROWS_AT_ONCE = 100_000, 1_000, 1_000


def write_gallery(path, answers, others, size):
    """The true pictures, then synthetic ones: random vectors with the mean and covariance of the `others`."""
    random, mean = np.random.default_rng(0), others.mean(0)
    with path.open("wb") as file:
        header = {"descr": "<f4", "fortran_order": False, "shape": (size, len(mean))}
        np.lib.format.write_array_header_1_0(file, header)
        file.write(answers[:size].tobytes())
        for start in range(len(answers), size, _ROWS_AT_ONCE):
            weights = random.standard_normal((min(_ROWS_AT_ONCE, size - start), len(others)), np.float32)
            file.write((mean + weights @ (others - mean) / len(others) ** 0.5).tobytes())
    return path


def after_pictures(finder, recipes):
    data = finder.data(recipes)
    rows = [data.store.picture(recipe, change.after) for recipe in data.splits["test"] for change in recipe.changes]
    return np.array(rows, np.float32)


def repeated(recipes, queries):
    for number, recipe in enumerate(cycle(recipes)):
        if queries <= 0:
            return
        queries -= len(recipe.changes)
        yield recipe.model_copy(update={"id": str(number)})


def main(run, path, folder):
    finder, recipes = load(run, "cpu"), open_corpus(path).recipes
    test, train = ([recipe for recipe in recipes if recipe.split == split] for split in ("test", "train"))
    answers, others, rows = after_pictures(finder, test), after_pictures(finder, train)[:1_000], []
    for queries, size in (QUERIES, LARGEST), (1, LARGEST), (QUERIES, 1_000), (1, 100):  # the peak is the first's
        gallery, asked = write_gallery(folder / f"{size}.npy", answers, others, size), list(repeated(test, queries))
        started = time.process_time()
        seconds = seconds_of(lambda: finder.search(asked, gallery))  # noqa: B023
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
        rows.append((sum(len(r.changes) for r in asked), size, seconds, time.process_time() - started, peak))
    Console().print(table("search", ["queries", "gallery", "s", "processor s", "peak of the process, MB"], rows))

    gallery = folder / f"{LARGEST}.npy"
    staged = finder.search(test, gallery, top=1).pictures[:, 0]
    with patch("lightning_gsir.modules.retriever.base.LARGE_GALLERY", LARGEST):
        exact = finder.search(test, gallery, top=1).pictures[:, 0]
    recalls = [100 * float(np.mean(best == np.arange(len(answers)))) for best in (staged, exact)]
    header = ["R@1 in two stages", "R@1 with every pair scored", "% with the same best picture"]
    Console().print(table("A mostly synthetic gallery", header, [(*recalls, 100 * float(np.mean(staged == exact)))]))


if __name__ == "__main__":
    import_lightning()  # as the command line does
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", default="demo", help="Each of its changes needs an after picture.")
    parser.add_argument("--run", help="A run on that data. By default, one is trained.")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if not arguments.run:
            fit_configs(["gsir"], [f"--data.path={arguments.data}"], Path(scratch, "run"))
        main(arguments.run or Path(scratch, "run"), arguments.data, Path(scratch))
