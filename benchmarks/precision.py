"""Each model's training step on a CPU in fp32 and in bf16, beside the precision that `fit` chooses for it.

Pass configs, each with any options, such as "mart --model.width=256 --model.heads=4"; or nothing for all.
"""

import sys
import tempfile
import time
from itertools import islice
from pathlib import Path
from statistics import median

import torch
from rich.console import Console

from benchmarks._corpus import write_generated
from lightning_gsir.cli.process import import_lightning
from lightning_gsir.cli.result import table
from lightning_gsir.doctor.check import model_configs
from lightning_gsir.training.configs import read_config
from lightning_gsir.training.lightning_cli import Setup

NARROW = [f"mart --model.width={width} --model.heads={width // 64}" for width in (128, 256, 384, 512)]
TURNS = 3


def milliseconds(model, batch, bf16):
    start = time.process_time()
    with torch.autocast("cpu", torch.bfloat16, enabled=bf16):
        loss = model.batch_loss(batch)
    loss.backward()
    return 1000 * (time.process_time() - start)


def measure(words, folder):
    """Each turn takes a new batch, since a kernel is built for each new shape, in training too."""
    name, *options = words.split()
    config = read_config(name)
    if config["data"]["class_path"] in ("gsir", "procedure", "segments"):
        options.insert(0, f"--data.path={folder}")
    setup = Setup([config], [*options, "--trainer.accelerator=cpu"])
    data = setup.datamodule
    if (model := setup.classes["model"](data.spec, **setup.model_options)).learns:
        data.setup("fit")
        model.calibrate(data)
        batches = islice(data.train_dataloader(), 1 + TURNS)
        _, *turns = ([milliseconds(model, batch, bf16) for bf16 in (False, True)] for batch in batches)
        fp32, bf16 = map(median, zip(*turns, strict=True))
        yield [words, fp32, bf16, median(a / b for a, b in turns), setup.trainer_options(model)["precision"]]


if __name__ == "__main__":
    import_lightning()
    trained = [name for name in model_configs() if "max_epochs" in read_config(name).get("trainer", {})]
    with tempfile.TemporaryDirectory() as scratch:
        write_generated(Path(scratch), 300, steps=8, width=2048, rows_a_step=20)
        rows = [row for words in sys.argv[1:] or trained + NARROW for row in measure(words, scratch)]
    header = ["config", "fp32, CPU ms", "bf16, CPU ms", "speed in bf16", "default"]
    Console(width=130).print(table(None, header, rows))
