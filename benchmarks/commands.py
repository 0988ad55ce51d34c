"""Each command and Python call as a whole process, on a small corpus, on YouCook2's size, and on ten times that."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from rich.console import Console

from benchmarks._corpus import write_generated
from lightning_gsir.cli.result import table

SIZES = (20, 1_790, 17_900)
TINY = "--model.width 32 --model.heads 2 --model.word_width 16 --model.layers 1"
COMMANDS = {
    "--help": "--help",
    "list": "list",
    "inspect": "inspect data",
    "convert": "convert data --out copy",
    "fit, retriever": "fit --config retriever --data.path data --run_dir retriever --trainer.max_epochs 1 "
    "--data.batch_size 16 --data.holdout 0.1 --model.text_width 32 --model.word_width 32",
    "validate, retriever": "validate --run_dir retriever",
    "test, retriever": "test --run_dir retriever",
    "report, retriever": "report retriever",
    "fit, generator": f"fit --config mart --data.path data --run_dir mart --trainer.max_epochs 1 {TINY}",
    "predict, generator": "predict --run_dir mart --out predicted",
    "report, generator": "report mart",
    "reproduce": "reproduce table.yaml --data.path data --out table",
    "score": "score mart/predictions.jsonl --references data",
}
PEAK = """
import resource, subprocess, sys
subprocess.run([sys.executable, *sys.argv[1:]], stdout=sys.stderr, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def measure(arguments, folder):
    """Seconds, and peak memory in MB. A small process starts it, since a child counts its parent's memory."""
    start = time.perf_counter()
    with (folder / "log").open("w") as log:
        done = subprocess.run([sys.executable, "-c", PEAK, *arguments], cwd=folder, stdout=subprocess.PIPE, stderr=log)
    assert done.returncode == 0, (folder / "log").read_text()
    return f"{time.perf_counter() - start:.1f} s, {int(done.stdout) // 1024} MB"


def column(recipes):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_generated(folder / "data", recipes, steps=8, width=256, rows_a_step=20)
        (folder / "table.yaml").write_text("{title: T, scores: [cider], rows: [{name: T, config: template}]}")
        cells = {name: measure(["-m", "lightning_gsir", *words.split()], folder) for name, words in COMMANDS.items()}
        cells["load, in Python"] = measure(["-c", "import lightning_gsir; lightning_gsir.load('retriever')"], folder)
        return cells


if __name__ == "__main__":
    sizes = [int(size) for size in sys.argv[1:]] or SIZES
    columns = [column(recipes) for recipes in sizes]
    rows = [[name, *(cells[name] for cells in columns)] for name in columns[0]]
    Console(width=130).print(table("Generated recipes of 8 steps", ["", *(f"{n:,} recipes" for n in sizes)], rows))
