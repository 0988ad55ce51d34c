"""Time and peak memory of the costliest jobs, up to the stated limits, on generated input."""

import json
import sys
import tempfile
from pathlib import Path

from PIL import Image
from rich.console import Console

from benchmarks._corpus import WORDS, write_generated
from benchmarks.commands import measure
from lightning_gsir import limits
from lightning_gsir.cli.result import table
from lightning_gsir.video.frames import write_video


def retriever(folder, changes):
    """Two changes for each step, since a recipe may have twice as many."""
    write_generated(folder, 11, steps=changes // 2, width=768, rows_a_step=2)
    records = [json.loads(line) for line in (folder / "recipes.jsonl").read_text().splitlines()]
    for record in records:
        record["changes"] += [change | {"after": change["before"]} for change in record["changes"]]
    (folder / "recipes.jsonl").write_text("\n".join(map(json.dumps, records)))
    return "fit --config gsir --data.path . --trainer.max_epochs 1"


def parser(folder, words, config="parser"):
    """Lines of five words, two of them entities."""
    with (folder / "recipes.jsonl").open("w") as file:
        for number in range(3):
            text = [[WORDS[(number + line * 7 + word) % len(WORDS)] for word in range(5)] for line in range(words // 5)]
            entities = [
                {"start": start, "end": start + 1, "type": "AF"[start % 5 > 0]}
                for start in range(words)
                if start % 5 in (0, 2)
            ]
            edges = [{"source": source, "target": source - 1, "label": "t"} for source in range(1, len(entities))]
            graph = {"lines": [{"words": line} for line in text], "entities": entities, "edges": edges}
            file.write(json.dumps({"id": str(number), "split": "train" if number else "test", "graph": graph}) + "\n")
    return f"fit --config {config} --data.path . --data.holdout 0 --trainer.max_epochs 1"


def illustrate(folder, steps):
    """With a retriever on the demo kitchen, and a video of three minutes."""
    frames = (Image.new("RGB", (64, 64), (second, 255 - second, 9 * second % 256)) for second in range(180))
    write_video(folder / "video.mp4", list(frames), fps=1)
    (folder / "recipe.txt").write_text("".join(f"{number + 1}. Cut the tomato.\n" for number in range(steps)))
    measure("-m lightning_gsir fit --config gsir --trainer.max_epochs 1 --run_dir run".split(), folder)
    return "illustrate video.mp4 recipe.txt --run_dir run --out page"


JOBS = {
    "`gsir`, changes a recipe": (retriever, limits.CHANGES),
    "`parser`, words a recipe": (parser, limits.RECIPE_WORDS),
    "`flow_graph`, words a recipe": (lambda folder, words: parser(folder, words, "flow_graph"), limits.RECIPE_WORDS),
    "`illustrate`, steps": (illustrate, limits.STEPS),
}

if __name__ == "__main__":
    rows = []
    for name, (write, limit) in JOBS.items():
        if sys.argv[1:] and name.split("`")[1] not in sys.argv:
            continue
        rows.append([name, limit])
        for size in (limit // 10, limit // 2, limit):
            with tempfile.TemporaryDirectory() as scratch:
                command = write(Path(scratch), size)
                rows[-1].append(measure(["-m", "lightning_gsir", *command.split()], Path(scratch)))
    Console().print(table(None, ["", "limit", "a tenth of it", "half of it", "the limit"], rows))
