"""What the fast path makes of a whole epoch: its graphs, sizes and filler, and how far it is from the eager path.

The models are narrow, and their graphs are traced but not turned into kernels, so it runs on a CPU. It times nothing.
"""

import argparse
import copy
import tempfile
from pathlib import Path

import torch
from rich.console import Console
from torch._dynamo.utils import counters

from benchmarks._corpus import write_generated
from benchmarks.mart import write_youcook2
from lightning_gsir.cli.process import import_lightning
from lightning_gsir.cli.result import table
from lightning_gsir.nn.arrangement import Room
from lightning_gsir.training.configs import read_config
from lightning_gsir.training.lightning_cli import Setup

NARROW = ["--model.width=16", "--model.heads=1", "--model.word_width=8", "--model.dropout=0"]


def measure(config, path):
    torch.compiler.reset()
    counters.clear()
    setup = Setup([read_config(config), read_config("fast")], [f"--data.path={path}", *NARROW])
    data = setup.datamodule
    fast = setup.classes["model"](data.spec, **setup.model_options)
    eager = copy.deepcopy(fast)
    eager.compiled = False
    data.setup("fit")
    fast.calibrate(data)

    data.epoch, sizes, error = 20, [], 0.0  # an epoch that the sizes were not chosen on
    for batch in data.train_dataloader():
        needed = Room.needed_by(batch)
        sizes.append((needed, fast.fast_path.room_for(needed)))
        error = max(error, abs(fast.batch_loss(batch) / eager.batch_loss(batch) - 1).item())
    rooms = {room for _, room in sizes if room}
    added = sum((room or needed).rows for needed, room in sizes) / sum(needed.rows for needed, _ in sizes) - 1

    batch = data.collate(data.splits["test"][:64], False)
    with torch.no_grad():
        same = [a == b for a, b in zip(fast.eval().generate(batch), eager.eval().generate(batch), strict=True)]
    graphs = counters["stats"]["unique_graphs"], sum(counters["graph_break"].values())
    unfit = f"{sum(room is None for _, room in sizes)} of {len(sizes)}"
    return [config, *graphs, len(rooms), unfit, f"{added:.1%}", f"{error:.0e}", f"{sum(same)} of {len(same)}"]


if __name__ == "__main__":
    import_lightning()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--youcook2", type=Path, help="A folder with MART's annotation and duration files.")
    args = parser.parse_args()
    torch.compiler.set_stance(force_backend="eager")
    with tempfile.TemporaryDirectory() as scratch:
        if args.youcook2:
            write_youcook2(args.youcook2, Path(scratch, "data"), videos=1333, width=6)
        else:
            write_generated(Path(scratch, "data"), recipes=200, steps=8, width=6)
        rows = [measure(config, Path(scratch, "data")) for config in ("mart", "transformer_xl", "structure_aware")]
    header = ["model", "graphs", "breaks", "sizes", "batches left eager", "filler", "loss off", "same sentences"]
    Console().print(table("The fast path over an epoch", header, rows))
