"""The commands and Python calls that take a user's video or text, on a short input and on one ten times as long.

The models are trained for an epoch on the demo kitchen, whose encoder is `pixels`, so that the framework's cost shows.
"""

import os
import shutil
import tempfile
import time
from contextlib import chdir
from pathlib import Path

from rich.console import Console

import lightning_gsir
from benchmarks.commands import measure
from benchmarks.extraction import write_panning_video
from lightning_gsir.cli.process import tune_process
from lightning_gsir.cli.result import table
from lightning_gsir.files import cache_folder
from lightning_gsir.training.commands import fit_configs as fit

SIZES = (1, 10)
SECONDS, STEPS = 30, ["Cut the tomato.", "Fry it in the pan.", "Put it in the bowl.", "Mix the salad."]
COMMANDS = {
    "extract": "extract {video} --encoder pixels --out {out}",
    "describe": "describe {video} --run_dir procedure --out {out}",
    "illustrate": "illustrate {video} {text} --run_dir gsir --out {out}",
    "parse": "parse {text} --run_dir parser",
}
CALLS = {
    "describe": ("procedure", lambda model, video, text: model.describe(video)),
    "illustrate": ("gsir", lambda model, video, text: model.illustrate(video, text)),
    "retrieve": ("gsir", lambda model, video, text: model.retrieve("cut", "tomato", seconds_of(video), video=video)),
    "find_steps": ("segmenter", lambda model, video, text: model.find_steps(video)),
    "parse": ("parser", lambda model, video, text: model.parse(text)),
}


def seconds_of(video):
    return list(range(SECONDS * int(video.stem)))


def column(size):
    video, text, cells = Path(f"{size}.mp4"), Path(f"{size}.txt"), {}
    write_panning_video(video, SECONDS * size)
    text.write_text("\n".join(STEPS * size))
    for name, words in COMMANDS.items():
        shutil.rmtree(cache_folder() / "features", ignore_errors=True)
        arguments = words.format(video=video, text=text, out="out").split()
        cells[f"lightning {name}"] = measure(["-m", "lightning_gsir", *arguments], Path()).partition(",")[0]
        shutil.rmtree("out", ignore_errors=True)
    for name, (run, call) in CALLS.items():
        model = lightning_gsir.load(run)
        shutil.rmtree(cache_folder() / "features", ignore_errors=True)
        start = time.perf_counter()
        call(model, video, text)
        cells[f"{name}, in Python"] = f"{time.perf_counter() - start:.2f} s"
    return cells


if __name__ == "__main__":
    tune_process()  # as the command line does
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        os.environ["XDG_CACHE_HOME"] = scratch
        for config in dict.fromkeys(run for run, _ in CALLS.values()):
            fit([config], ["--trainer.max_epochs=1", "--trainer.limit_test_batches=1"], config)
        columns = [column(size) for size in SIZES]
    header = ["", *(f"{SECONDS * size} s of video, {len(STEPS) * size} steps" for size in SIZES)]
    rows = [[name, *(cells[name] for cells in columns)] for name in columns[0]]
    Console(width=130).print(table("Generated 640x360 video", header, rows))
