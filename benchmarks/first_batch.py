"""Seconds from importing Lightning to `fit`'s first batch, with stored features and with those in the cache."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from rich.console import Console

from benchmarks._corpus import write_generated
from lightning_gsir.cli.result import table
from lightning_gsir.datasets.corpus import write_corpus
from lightning_gsir.datasets.open import open_corpus
from lightning_gsir.features.cache import FeatureCache
from lightning_gsir.features.jobs import split_into_jobs
from lightning_gsir.video.frames import write_video
from lightning_gsir.video.rows import row_times

SIZES = (20, 1_790, 17_900)
STEPS, SECONDS_A_STEP, WIDTH, ENCODER = 8, 20, 256, "timm/resnet50.a1_in1k"
FIT = """
import os, sys, time
import lightning.pytorch
start = time.perf_counter()
from lightning_gsir.cli.main import main
from lightning_gsir.modules.base import RecipeModule

def report(*_):
    print(time.perf_counter() - start, file=sys.__stdout__, flush=True)
    os._exit(0)

RecipeModule.on_train_batch_start = report
main(["fit", *sys.argv[1:]])
"""


def write_with_videos(folder):
    """The same recipes, each with a blank video for which the cache holds random features."""
    write_video(blank := folder / "blank.mp4", [Image.new("RGB", (16, 16))] * STEPS * SECONDS_A_STEP, fps=1)
    cache, times = FeatureCache(ENCODER, folder / "lightning-gsir"), row_times(range(2 * STEPS * SECONDS_A_STEP), 2)
    vectors = np.random.default_rng(0).random((len(times), cache.width(lambda: WIDTH)), np.float32)
    recipes = open_corpus(folder / "stored").recipes
    for recipe in recipes:
        recipe.features, recipe.video = None, str(folder / f"{recipe.id}.mp4")
        Path(recipe.video).write_bytes(blank.read_bytes() + recipe.id.encode())  # or all would be one video
    for recipe in recipes:
        for job in split_into_jobs(recipe.video, times, is_photo=False):
            cache.put(job.file, job.times, vectors[: len(job.times)])
    write_corpus(recipes, folder / "cached")


def seconds(config, data, folder):
    command = [sys.executable, "-c", FIT, f"--config={config}", f"--data.path={data}"]
    command += [f"--data.encoder={ENCODER}"] * (data == "cached")
    done = subprocess.run(command, cwd=folder, capture_output=True, env=os.environ | {"XDG_CACHE_HOME": str(folder)})
    assert done.stdout, done.stderr.decode()
    return f"{float(done.stdout):.1f}"


def column(recipes):
    with tempfile.TemporaryDirectory() as scratch:
        write_generated(Path(scratch, "stored"), recipes, STEPS, WIDTH, SECONDS_A_STEP)
        write_with_videos(Path(scratch))
        return {
            f"{config}, {data}": " / ".join(seconds(config, data, Path(scratch)) for _ in range(2))
            for config in ("mart", "gsir")
            for data in ("stored", "cached")
        }


if __name__ == "__main__":
    sizes = [int(size) for size in sys.argv[1:]] or SIZES
    columns = [column(recipes) for recipes in sizes]
    rows = [[name, *(cells[name] for cells in columns)] for name in columns[0]]
    Console().print(table("Seconds at the first start / the second", ["", *(f"{n:,} recipes" for n in sizes)], rows))
