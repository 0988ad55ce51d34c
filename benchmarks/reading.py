"""`download`, the annotation readers, transcripts and `compare`, as commands and from Python, on generated input.

The large inputs have about the size of the whole published data sets. Pass the names of rows to run only those.
"""

import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from rich.console import Console

import lightning_gsir
from benchmarks import _formats
from lightning_gsir.cli.result import table
from lightning_gsir.datasets.public.catalog import DATA_SETS
from lightning_gsir.datasets.public.download import download
from lightning_gsir.plugins import load_plugin
from tests.repositories import commit

SMALL = 10
PLUGIN = """
from lightning_gsir.datasets.public.catalog import DATA_SETS
from lightning_gsir.datasets.public.data_set import DataSet
from lightning_gsir.datasets.public.source import Source

@DATA_SETS.register("{name}")
class Generated(DataSet):
    sources = [Source("lab/{name}", "{commit}", ["recipes.jsonl", "files"])]
    tasks, megabytes, authors, licence, citation = ["generation"], 1, "Nobody", "CC0", "None."
"""


def annotations(write):
    def job(folder, size):
        write(folder / "data", size)
        return ["inspect", "data"], lambda: lightning_gsir.open_corpus(folder / "data")

    return job


def transcripts(suffix):
    def job(folder, size):
        _formats.transcripts(folder, size, suffix)
        command = ["inspect", "data", "--data.speech", "speech"]
        return command, lambda: lightning_gsir.open_corpus(folder / "data", speech=folder / "speech")

    return job


def downloading(folder, size):
    name, noise = f"generated_{size}", random.Random(0).randbytes
    files = {f"files/{number}": noise(20_000) for number in range(size)} | {"recipes.jsonl": {"id": "a"}}
    (folder / f"{name}.py").write_text(PLUGIN.format(name=name, commit=commit(folder / "mirror/lab" / name, files)))
    os.environ["LIGHTNING_GSIR_MIRROR"] = str(folder / "mirror")
    load_plugin(folder / f"{name}.py")
    command = ["download", name, "--plugin", f"{name}.py", "--out", "out"]
    return command, lambda: download(name, DATA_SETS[name](), folder / "python")


def comparing(folder, size):
    """Copies of a small run with other seeds and learning rates, five seeds to a row."""
    released = Path(__file__).parent.parent / "tests/released/0.3.0"
    for number in range(size):
        run = shutil.copytree(released / "gsir", folder / f"runs/{number}")
        config = (run / "config.yaml").read_text().replace("seed_everything: 0", f"seed_everything: {number % 5}")
        (run / "config.yaml").write_text(config.replace("learning_rate: 0.003", f"learning_rate: {1 + number // 5}.0"))
    command = ["compare", "runs", "--out", "out", "--data.path", str(released / "kitchen")]
    return command, lambda: lightning_gsir.compare([folder / "runs"], folder / "python", data_path=released / "kitchen")


JOBS = {
    "download": (downloading, 5_000, "files of 20 kB"),
    "ms_tcn": (annotations(_formats.ms_tcn), 1_712, "videos of 2,100 frames"),
    "coin": (annotations(_formats.coin), 11_827, "videos of 4 steps"),
    "crosstask": (annotations(_formats.crosstask), 2_750, "videos of 8 steps"),
    "goalstep": (annotations(_formats.goalstep), 717, "videos of 23 steps"),
    "epic_kitchens": (annotations(_formats.epic_kitchens), 633, "videos of 120 actions"),
    "howtochange": (annotations(_formats.howtochange), 5_424, "clips"),
    "srt": (transcripts(".srt"), 1_790, "transcripts of 100 lines"),
    "whisper": (transcripts(".json"), 1_790, "transcripts of 100 lines"),
    "compare": (comparing, 200, "runs"),
}


def measure(job, size):
    """The command's seconds on the clock and of CPU, and the call's of CPU."""
    with tempfile.TemporaryDirectory() as scratch:
        command, call = job(Path(scratch), size)
        start, before = time.perf_counter(), sum(os.times()[:4])
        done = subprocess.run(
            [sys.executable, "-m", "lightning_gsir", *command, "--json"], cwd=scratch, capture_output=True
        )
        assert done.returncode == 0 and json.loads(done.stdout), done.stderr.decode()
        seconds, between = time.perf_counter() - start, sum(os.times()[:4])
        call()
        return [seconds, between - before, sum(os.times()[:4]) - between]


if __name__ == "__main__":
    rows = []
    for name in sys.argv[1:] or JOBS:
        job, large, unit = JOBS[name]
        measure(job, SMALL)  # so that the calls' times hold no imports
        rows += [[name, f"{size:,} {unit}", *measure(job, size)] for size in (SMALL, large)]
    Console(width=130).print(table(None, ["", "input", "command, s", "command, CPU s", "Python, CPU s"], rows))
