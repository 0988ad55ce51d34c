"""`illustrate` with no run on slide shows of real photos, and the time to align 100 steps with an hour."""

import argparse
import tempfile
import time
from itertools import groupby
from pathlib import Path

import numpy as np
from rich.console import Console

from benchmarks._slide_shows import FPS, picture, slide_show
from lightning_gsir.cli.process import tune_process
from lightning_gsir.cli.result import table
from lightning_gsir.datasets.corpus import write_corpus
from lightning_gsir.datasets.open import open_corpus
from lightning_gsir.features.cache import FeatureCache, block_of
from lightning_gsir.features.seen import COMMON_STEPS
from lightning_gsir.features.siglip import SiglipEncoder
from lightning_gsir.features.store import FeatureStore
from lightning_gsir.pipelines.illustrate import illustrate
from lightning_gsir.schema import Features, Recipe, Step, Utterance
from lightning_gsir.video.frames import write_video

SIGLIP = SiglipEncoder()
STORE = FeatureStore([Recipe(id="slides", steps=[Step(image="slide.png")])], SIGLIP.name)


def vector_of(frame, folder):
    """Through the feature cache, which knows a picture by its content."""
    if not isinstance(frame, str):
        frame.save(file := folder / f"{hash(frame.tobytes())}.png")
        frame = str(file)
    STORE.prepare(pictures=[(recipe := Recipe(id="slides"), frame)])
    return STORE.picture(recipe, frame)


def put_in_cache(video, frames):
    """So that a slide is encoded once, and not for every frame of every show that has it."""
    stored, vectors = FeatureCache(SIGLIP.name), np.array([vector_of(frame, video.parent) for frame in frames])
    for _, block in groupby(np.arange(0, len(frames) / FPS, 0.5).tolist(), block_of):
        times = list(block)
        stored.put(str(video), times, vectors[[int(at * FPS) for at in times]])


def slide_shows(recipes, count, seed, moving, folder):
    """The shares of the shown steps that get their own photo, and of the added steps that are marked as not shown."""
    own_photo, marked = [], []
    for recipe in recipes[:count]:
        truth, frames = slide_show(recipe, recipes, seed, moving)
        write_video(video := folder / "show.mp4", map(picture, frames), FPS)
        put_in_cache(video, frames)
        found = illustrate(video, Recipe(id=recipe.id, steps=[Step(text=step.text) for step in truth.steps]))
        for true, step, change in zip(truth.steps, found.steps, found.changes, strict=True):
            if true.start is None:
                marked.append(step.start is None)
            else:
                own_photo.append(change.after is not None and true.start <= change.after < true.end)
    return 100 * np.mean(own_photo), 100 * np.mean(marked)


def seconds_for_an_hour(folder, learn):
    """Generated input: 7,200 frames of SigLIP's width, and 1,200 lines of speech."""
    from lightning_gsir import Aligner, AlignmentData

    random, recipes = np.random.default_rng(0), []
    for split, seconds in (("train", 360), ("test", 3600)):
        np.save(folder / f"{split}.npy", random.standard_normal((2 * seconds, SIGLIP.width), np.float32))
        texts = random.choice(COMMON_STEPS, seconds).tolist()
        recipes.append(
            Recipe(
                id=split,
                split=split,
                features=Features(path=str(folder / f"{split}.npy"), fps=2, encoder=SIGLIP.name),
                steps=[Step(text=texts[at], start=at, end=at + 18) for at in range(0, seconds, 36)],
                speech=[Utterance(text=texts[at], start=at, end=at + 3) for at in range(0, seconds, 3)],
            )
        )
    write_corpus(recipes, folder)
    data = AlignmentData(folder)
    model = Aligner(data.spec, learn=learn).eval()
    data.make_ready("test")
    start = time.process_time()
    model.predict_step(data.collate(data.recipes("test"), training=False))
    return time.process_time() - start


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", default="youcook2_photos")
    parser.add_argument("--split", default="test")
    parser.add_argument("--recipes", type=int, help="only the first so many")
    parser.add_argument("--seeds", type=int, default=3, help="shows of each recipe; with 0, only the time is measured")
    parser.add_argument("--moving", action="store_true", help="shake, turn and blur the photos anew in every frame")
    args = parser.parse_args()
    tune_process()  # as every command does

    with tempfile.TemporaryDirectory() as scratch:
        if args.seeds:
            corpus = [recipe for recipe in open_corpus(args.data).recipes if recipe.split == args.split]
            SIGLIP.encode_text([step.text for recipe in corpus for step in recipe.steps])
            shares = [slide_shows(corpus, args.recipes, s, args.moving, Path(scratch)) for s in range(args.seeds)]
            rows = [
                [name, *(f"{x:.1f}" for x in row)] for name, row in [*enumerate(shares), ("mean", np.mean(shares, 0))]
            ]
            title = f"Slide shows of {args.data} (Zhou et al. 2018)"
            Console().print(table(title, ["seed", "own photo", "marked as not shown"], rows))
        rows = [[str(learn), f"{seconds_for_an_hour(Path(scratch), learn):.2f}"] for learn in (False, True)]
        Console().print(table("100 steps and an hour of video", ["with the network", "CPU seconds"], rows))
