"""What the CPU kernels of `nn/kernels.py` earn each model in a training step, on generated recipes.

A model takes them where they earn a tenth or more.
"""

import tempfile
import time
from itertools import islice
from pathlib import Path
from statistics import median

import torch
from rich.console import Console

from benchmarks._corpus import write_generated
from lightning_gsir.cli.process import tune_process
from lightning_gsir.cli.result import table
from lightning_gsir.training.configs import read_config
from lightning_gsir.training.lightning_cli import Setup

CONFIGS = "gsir retriever flow_retriever procedure mart transformer_xl structure_aware segmenter tagger flow_graph"


def step_seconds(model, batches, kernels, bf16):
    model.gains_from_cpu_kernels, start = kernels, time.perf_counter()
    for batch in batches:
        with torch.autocast("cpu", torch.bfloat16, enabled=bf16):
            loss = model.batch_loss(batch)
        loss.backward()
    return (time.perf_counter() - start) / len(batches)


def measure(config, folder):
    options = [] if config in ("tagger", "flow_graph") else [f"--data.path={folder}"]
    setup = Setup([read_config(config)], options)
    data = setup.datamodule
    model = setup.classes["model"](data.spec, **setup.model_options)
    data.setup("fit")
    model.calibrate(data)
    batches, takes = (
        list(islice(data.train_dataloader(), 1 if model.gains_from_bf16 else 4)),
        model.gains_from_cpu_kernels,
    )
    for bf16 in [False, True][: 1 + model.gains_from_bf16]:
        turns = [[step_seconds(model, batches, kernels, bf16) for kernels in (False, True)] for _ in range(4)]
        plain, fast = map(median, zip(*turns[1:], strict=True))
        yield [config, "bf16" if bf16 else "fp32", 1000 * plain, 1000 * fast, 100 * (plain / fast - 1), str(takes)]


if __name__ == "__main__":
    tune_process()
    with tempfile.TemporaryDirectory() as scratch:
        write_generated(Path(scratch), 300, steps=8, width=2048, rows_a_step=20)
        rows = [row for config in CONFIGS.split() for row in measure(config, scratch)]
    Console().print(table(None, ["config", "precision", "plain, ms", "with them", "gain, %", "taken"], rows))
